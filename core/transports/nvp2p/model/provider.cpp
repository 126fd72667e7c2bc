// What all of the provider's calls share: their events, the API lock and callbacks.

#include "core/transports/nvp2p/model/provider.h"

#include <cerrno>

#include "core/base/lookup.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

constexpr std::uint64_t coherent_window_size = std::uint64_t{256} << 30U;

Subject create_gpu(Tracer& tracer, const Node& node, std::string_view name,
                   const Provider::Options& options) {
  return tracer.emit_new(node.subject.in(transport_name),
                         {.action = Action::created, .name = fmt::format("{}.driver", name)},
                         GpuCreation{.profile = options.profile, .page_size = options.page_size});
}

Task<int> result_of(std::function<int()> body) { co_return body(); }

}  // namespace

Provider::Provider(Machine& owner, Node& home, std::string_view name, const Options& chosen)
    : machine(owner),
      node(home),
      options(chosen),
      subject(create_gpu(machine.tracer, node, name, options)),
      tracer_(machine.tracer),
      bar1_(tracer_, node.bus, subject, names::bar1,
            {options.bar1_size, bar1_reserved, page_bytes()}),
      api_lock_(machine.scheduler, subject, names::api_lock),
      worker_(machine.scheduler, node.power, subject, fmt::format("{}.kthread", name), subject.id) {
  if (options.coherent)
    coherent_window_.emplace(tracer_, node.bus, subject, "nvlink",
                             Window::Geometry{coherent_window_size, 0, page_bytes()});
}

Provider::~Provider() {
  discard_tasks();
  // A callback may hold what it is registered on.
  for (const auto& [address, allocation] : allocations_)
    for (const PinPtr& pin : allocation->pins) pin->on_free = {};
  for (const auto& [token, context] : contexts_) context->on_destroy = {};
}

void Provider::set_lost(bool lost) {
  if (std::exchange(lost_, lost) != lost) tracer_.set_state(subject, lost ? "lost" : "present");
}

Task<int> Provider::at_once(int result) { co_return result; }

Task<int> Provider::traced(Event call, Task<int> body) {
  tracer_.emit(subject, call);
  int result = 0;
  {
    const ActingAs driver(tracer_, subject.id);
    result = co_await body;
  }
  tracer_.leave_call(subject, call.name, result);
  co_return result;
}

int Provider::traced_at_once(const Event& call, const std::function<int()>& body) {
  tracer_.emit(subject, call);
  int result = 0;
  {
    const ActingAs driver(tracer_, subject.id);
    result = body();
  }
  tracer_.leave_call(subject, call.name, result);
  return result;
}

Task<int> Provider::locked(Task<int> body) {
  const Seq call = tracer_.context.cause;
  co_await yield(machine.scheduler);
  // Later drivers refuse the lock to its holder; the first ones wait for it for ever.
  if (lock_holder_ == tracer_.context.thread && !legacy()) co_return -EIO;
  co_await api_lock_.acquire();
  lock_holder_ = tracer_.context.thread;
  locking_call_ = call;
  const int result = co_await body;
  lock_holder_ = ObjectId::none;
  api_lock_.release();
  co_return result;
}

Task<int> Provider::locked(std::function<int()> body) { return locked(result_of(std::move(body))); }

Task<int> Provider::unlocked(std::function<int()> body) {
  co_await yield(machine.scheduler);
  co_return body();
}

Registration Provider::registration_of(Callback callback) const {
  return {std::move(callback), tracer_.context.actor};
}

Task<> Provider::call_back(Registration& registration, std::string_view name) {
  if (!registration.callback.function) co_return;
  tracer_.emit(registration.subject, {.action = Action::entered, .name = name});
  {
    const ActingAs client(tracer_, registration.client);
    co_await registration.callback.function();
  }
  tracer_.leave_callback(registration.subject, name);
}

void Provider::remove(Registration& registration, std::string_view name) {
  if (registration.subject.exists()) tracer_.remove_callback(registration.subject, name);
  registration = {};
}

ContextPtr Provider::find_context(Token token) const { return entry_or(contexts_, token); }

}  // namespace fabscope::nvp2p
