// Carries out the calls that libscif forwards.

#include <algorithm>
#include <cerrno>

#include "core/base/lookup.h"
#include "core/transports/scif/hosted/calls.h"
#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

class LibraryService final : public Service {
 public:
  explicit LibraryService(Driver& driver) : driver_(driver), tracer_(driver.tracer) {
    on_driver<calls::GetNodeIds>(&LibraryService::list_nodes);
    on_driver<calls::Open>(&LibraryService::open);
    on<calls::Close>(&LibraryService::close, CallTrait::closes_descriptor);
    on_endpoint<calls::Bind>(&LibraryService::bind);
    on_endpoint<calls::Listen>(&LibraryService::listen);
    on_endpoint<calls::Connect>(&LibraryService::connect, CallTrait::needs_server);
    on_endpoint<calls::Accept>(&LibraryService::accept);
    on_endpoint<calls::Send>(&LibraryService::move_stream<calls::Send>);
    on_endpoint<calls::Recv>(&LibraryService::receive);
    on_endpoint<calls::Register>(&LibraryService::register_window);
    on_endpoint<calls::Unregister>(&LibraryService::unregister);
    on_endpoint<calls::Mmap>(&LibraryService::map);
    on<calls::Munmap>([this](const auto& it) { return unmap(it.program.id, it.address, it.size); });
    on_endpoint<calls::WriteTo>(&LibraryService::copy_windows<calls::WriteTo>);
    on_endpoint<calls::ReadFrom>(&LibraryService::copy_windows<calls::ReadFrom>);
    on_endpoint<calls::VWriteTo>(&LibraryService::copy_virtual<calls::VWriteTo>);
    on_endpoint<calls::VReadFrom>(&LibraryService::copy_virtual<calls::VReadFrom>);
    on_endpoint<calls::FenceMark>(&LibraryService::fence_mark);
    on_endpoint<calls::FenceWait>(&LibraryService::fence_wait);
    on_endpoint<calls::FenceSignal>(&LibraryService::fence_signal);
    // On an endpoint that exists, it is always an empty poll.
    on<calls::Poll>([](const auto&) { return -EBADF; }, CallTrait::polls_descriptor);

    on_leeway<calls::WriteTo>(leeway_of_copy<calls::WriteTo>);
    on_leeway<calls::ReadFrom>(leeway_of_copy<calls::ReadFrom>);
    on_leeway<calls::VWriteTo>(leeway_of_copy<calls::VWriteTo>);
    on_leeway<calls::VReadFrom>(leeway_of_copy<calls::VReadFrom>);
    set_leeway<calls::Send>({"message", {Perturbation::death}});
    set_leeway<calls::Register>({"registration", {Perturbation::no_memory}});

    on_empty_poll<calls::Poll>(&LibraryService::peek);
    on_empty_poll<calls::Accept>(&LibraryService::peek_requests);
    on_empty_poll<calls::Send>(&LibraryService::peek_stream<calls::Send, flag::poll_out>);
    on_empty_poll<calls::Recv>(&LibraryService::peek_stream<calls::Recv, flag::poll_in>);
  }

  Task<> release(HostedProgram& program) override { co_await unmap(program.id, 0, UINT64_MAX); }

  [[nodiscard]] bool awaits_program() const override {
    return std::ranges::any_of(
        endpoints_, [](const auto& it) { return it.second->state == EndpointState::connecting; });
  }

 private:
  using Extent = Holds::Destination;
  struct Mapped {
    ProgramId program;
    std::uint64_t address;
    std::shared_ptr<Mapping> mapping;
    std::vector<bool> pages;  ///< Those that are still mapped.
  };

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Endpoint> find(std::uint64_t descriptor) const {
    return entry_or(endpoints_, descriptor);
  }

  template <class Call>
  void on_driver(auto handler) {
    on<Call>([this, body = bound(handler)](const ServiceRequest<Call>& request) {
      return traced(driver_.subject, request.event(), admitted(body(request)));
    });
  }

  Task<std::int64_t> admitted(Task<std::int64_t> body) {
    co_await driver_.admit();
    co_return driver_.running() ? co_await body : -ENODEV;
  }

  /// `handler(request, endpoint)` gives a Task. What it does before that precedes the call's event.
  template <class Call>
  void on_endpoint(auto handler, CallTrait trait = CallTrait::none) {
    const auto perform =
        [this, body = bound(handler)](const ServiceRequest<Call>& request) -> Task<std::int64_t> {
      const std::shared_ptr<Endpoint> endpoint = find(request.descriptor);
      if (!endpoint) co_return -EBADF;
      const Time began = tracer_.now;
      const std::int64_t result = co_await traced(endpoint->subject, request.event(),
                                                  endpoint->perform(body(request, *endpoint)));
      // A loop that takes no notice of a missing peer is as stuck as one that polls.
      request.reply.fruitless |= tracer_.now == began && (result == -ECONNRESET ||
                                                          result == -ENOTCONN || result == -ENODEV);
      co_return result;
    };
    on<Call>(perform, trait);
  }

  static EmptyPoll nothing_yet(std::int64_t result, const Endpoint& endpoint,
                               std::uint32_t events) {
    if (endpoint.state == EndpointState::listening)
      return {result, endpoint.subject, "a connection"};
    return {result, endpoint.subject, events == flag::poll_out ? names::space : names::data};
  }

  [[nodiscard]] std::optional<EmptyPoll> peek(const calls::Poll& call) const {
    const auto endpoint = find(call.descriptor);
    if (!endpoint) return std::nullopt;
    return nothing_yet(endpoint->peek(call.events), *endpoint, call.events);
  }

  [[nodiscard]] std::optional<EmptyPoll> peek_requests(const calls::Accept& call) const {
    const auto endpoint = find(call.descriptor);
    if (!endpoint || endpoint->state != EndpointState::listening || call.flags != 0 ||
        endpoint->peek(flag::poll_in) != 0)
      return std::nullopt;
    return nothing_yet(-EAGAIN, *endpoint, flag::poll_in);
  }

  template <class Call, std::uint32_t Events>
  [[nodiscard]] std::optional<EmptyPoll> peek_stream(const Call& call) const {
    const auto endpoint = find(call.descriptor);
    if (!endpoint || call.size == 0 || call.flags != 0 || endpoint->verify() != 0 ||
        endpoint->peek(Events) != 0)
      return std::nullopt;
    return nothing_yet(0, *endpoint, Events);
  }

  Task<std::int64_t> traced(Subject subject, Event call, Task<std::int64_t> body) {
    tracer_.emit(subject, call);
    std::int64_t result = 0;
    {
      const ActingAs implementer(tracer_, driver_.subject.id);
      result = co_await body;
    }
    tracer_.leave_call(subject, call.name, result);
    co_return result;
  }

  std::string next_name() { return fmt::format("epd{}", name_count_++); }

  void keep(std::shared_ptr<Endpoint> endpoint, ProgramReply& reply) {
    reply.descriptor = raw(endpoint->subject.id);
    endpoints_.emplace(raw(endpoint->subject.id), std::move(endpoint));
  }

  Task<std::int64_t> list_nodes(const ServiceRequest<calls::GetNodeIds>& request) {
    const std::optional<std::uint64_t> mask = co_await driver_.online_nodes();
    if (!mask) co_return -ENODEV;
    request.answer({.mask = *mask, .self = std::to_underlying(driver_.id)});
    request.reply.fruitless = true;
    co_return std::popcount(*mask);
  }

  Task<std::int64_t> open(const ServiceRequest<calls::Open>& request) {
    const auto endpoint =
        Endpoint::open(driver_, {.administrator = request.administrator}, next_name());
    if (!endpoint) co_return -ENOMEM;
    endpoint->set_state(EndpointState::unbound);
    keep(endpoint, request.reply);
    co_return 0;
  }

  static Task<std::int64_t> succeeding(Task<> task) {
    co_await task;
    co_return 0;
  }

  Task<std::int64_t> close(const ServiceRequest<calls::Close>& request) {
    const auto entry = endpoints_.extract(request.descriptor);
    if (!entry) co_return -EBADF;
    Endpoint& endpoint = *entry.mapped();
    sources_.erase(endpoint.subject.id);
    co_return co_await traced(endpoint.subject, request.event(Action::closing),
                              succeeding(endpoint.close()));
  }

  static Task<std::int64_t> bind(const calls::Bind& call, Endpoint& endpoint) {
    co_return endpoint.bind(Port{*call.port});
  }

  static Task<std::int64_t> listen(const calls::Listen& call, Endpoint& endpoint) {
    co_return endpoint.listen(call.backlog);
  }

  static Task<std::int64_t> connect(const ServiceRequest<calls::Connect>& request,
                                    Endpoint& endpoint) {
    endpoint.client.nonblocking = request.nonblocking;
    const std::int64_t result =
        co_await endpoint.connect({NodeId{*request.node}, Port{*request.port}});
    request.reply.fruitless = result == -ECONNREFUSED || result == -EINPROGRESS;
    co_return result;
  }

  Task<std::int64_t> accept(const ServiceRequest<calls::Accept>& request, Endpoint& endpoint) {
    const std::string name = next_name();
    Endpoint::Acceptance acceptance{name};
    const std::int64_t result = co_await endpoint.accept(request.flags, acceptance);
    if (const std::shared_ptr<Endpoint> fresh = acceptance.endpoint) {
      request.answer({.node = std::to_underlying(fresh->remote_port.node),
                      .port = std::to_underlying(fresh->remote_port.port)});
      keep(fresh, request.reply);
    }
    co_return result;
  }

  Task<std::int64_t> receive(const ServiceRequest<calls::Recv>& request, Endpoint& endpoint) {
    sources_.erase(endpoint.subject.id);
    return move_stream(request, endpoint);
  }

  /// The bytes pass through a buffer of the driver's, a run at a time.
  template <class Call>
  static Task<std::int64_t> move_stream(const ServiceRequest<Call>& request, Endpoint& endpoint) {
    const HostedProgram& program = request.program;
    const std::uint32_t flags = request.flags;
    const std::uint64_t size = std::min<std::uint64_t>(request.size, INT32_MAX);
    const std::uint64_t run = flags == 0 ? endpoint_qp_size : user_run_size;
    std::uint64_t done = 0;
    while (done < size) {
      Bytes bytes(std::min(size - done, run));
      std::int64_t count = 0;
      if constexpr (std::is_same_v<Call, calls::Send>) {
        program.memory->load({program.id, request.address + done}, bytes);
        count = co_await endpoint.send(bytes, flags);
      } else {
        count = co_await endpoint.recv(bytes, flags);
        if (count > 0)
          program.memory->store({program.id, request.address + done},
                                ByteView(bytes).first(static_cast<std::size_t>(count)));
      }
      if (count < 0 && done == 0) co_return count;
      done += static_cast<std::uint64_t>(std::max<std::int64_t>(count, 0));
      if (count != std::ssize(bytes)) break;
    }
    co_return static_cast<std::int64_t>(done);
  }

  /// A block for the pages that hold the range, which lasts as long as they are pinned.
  UserMemory lend(const HostedProgram& program, std::uint64_t address, std::uint64_t size,
                  calls::Access access) {
    const std::uint64_t lead = address % page_size;
    if (access == calls::Access::faults || size > max_pages * page_size)
      return {.offset = lead, .foreign = true};
    const BlockPtr block = driver_.node.memory.provide(program.subject, "buffer", lead + size);
    auto pages = std::make_unique<ProgramPages>(
        *program.memory,
        ProgramAddress{program.id, address - lead, access == calls::Access::shareable});
    pages->on_unpinned = [&memory = driver_.node.memory, &it = *block] { memory.free(it); };
    block->aperture = std::move(pages);
    return {block, lead};
  }

  static const ProgramPages* pages_of(const BlockPtr& block) {
    return block ? dynamic_cast<const ProgramPages*>(block->aperture.get()) : nullptr;
  }

  static void take_back(const UserMemory& memory) {
    if (const ProgramPages* pages = pages_of(memory.block); pages != nullptr && !pages->pinned)
      pages->on_unpinned();
  }

  Task<std::int64_t> register_window(const ServiceRequest<calls::Register>& request,
                                     Endpoint& endpoint) {
    const Windows::Registration registration{
        .memory = lend(request.program, request.address, request.size, request.access),
        .range = {request.offset, request.size},
        .protection = request.protection,
        .flags = request.flags};
    const std::int64_t result = co_await endpoint.windows.register_memory(registration);
    take_back(registration.memory);
    co_return result;
  }

  static Task<std::int64_t> unregister(const calls::Unregister& call, Endpoint& endpoint) {
    return endpoint.windows.unregister({call.offset, call.size});
  }

  static void add_extent(std::vector<Extent>& extents, const BlockPtr& block, Range range) {
    if (const ProgramPages* pages = pages_of(block))
      extents.push_back({pages->start + range.offset, range.size});
  }

  /// The caller's side of a transfer, in its own memory.
  static std::vector<Extent> near_extents(const Endpoint& endpoint, const Transfers::Copy& order) {
    std::vector<Extent> extents;
    if (order.memory) {
      add_extent(extents, order.memory->block, {order.memory->offset, order.remote.size});
      return extents;
    }
    const Range local{order.local_offset, order.remote.size};
    for (const auto& [window, range] : endpoint.windows.find(Part::self_window, local, 0).extents)
      add_extent(extents, window->memory.block, range);
    return extents;
  }

  [[nodiscard]] std::vector<Extent> far_extents(const Endpoint& endpoint,
                                                const Transfers::Copy& order) const {
    std::vector<Extent> extents;
    const Driver* far = driver_.fabric.driver(endpoint.remote_port.node);
    for (const auto& [copy, range] :
         endpoint.windows.find(Part::peer_window, order.remote, 0).extents)
      if (const auto window = far == nullptr ? nullptr : entry_or(far->windows, copy->counterpart))
        add_extent(extents, window->memory.block, range);
    return extents;
  }

  void note_sources(const Endpoint& endpoint, const Transfers::Copy& order,
                    std::span<const Extent> sources) {
    constexpr std::size_t most_watched = 64;
    std::vector<Extent>& watched = sources_[endpoint.subject.id];
    // After an ordered transfer the peer may say through memory that it has arrived.
    if ((order.flags & (flag::sync | flag::ordered)) != 0)
      watched.clear();
    else if ((order.flags & flag::use_cpu) == 0 && watched.size() < most_watched)
      watched.insert(watched.end(), sources.begin(), sources.end());
  }

  /// The DMA has read them long since, but the program cannot know that. Its stores to all of them,
  /// or to those that overlap `next`, become events.
  void look_at_sources(const Endpoint& endpoint, const HostedProgram& program, const Extent* next) {
    if (!endpoint.transfers.channel.idle()) return;
    std::erase_if(sources_[endpoint.subject.id], [&](const Extent& source) {
      const std::uint64_t address = source.start.address;
      if (next != nullptr && (address >= next->start.address + next->size ||
                              next->start.address >= address + source.size))
        return false;
      Bytes bytes(source.size);
      if (const auto [offset, size] = program.memory->load(source.start, bytes); size != 0)
        tracer_.emit(endpoint.subject, {.action = Action::written, .name = names::source},
                     SourceWrite{.address = address + offset, .size = size});
      return true;
    });
  }

  template <class Call>
  Task<std::int64_t> copy_windows(const ServiceRequest<Call>& request, Endpoint& endpoint) {
    return copy(request.program, request.call, endpoint,
                {.writes = std::is_same_v<Call, calls::WriteTo>,
                 .local_offset = request.local_offset,
                 .remote = {request.remote_offset, request.size},
                 .flags = request.flags});
  }

  template <class Call>
  Task<std::int64_t> copy_virtual(const ServiceRequest<Call>& request, Endpoint& endpoint) {
    co_return co_await copy(
        request.program, request.call, endpoint,
        {.writes = std::is_same_v<Call, calls::VWriteTo>,
         .memory = lend(request.program, request.address, request.size, request.access),
         .remote = {request.remote_offset, request.size},
         .flags = request.flags});
  }

  template <class Call>
  static Leeway leeway_of_copy(const ProgramCall& call) {
    using enum Perturbation;
    const auto copy = call.values.as<Call>();
    Leeway leeway{Call::name.contains("write") ? "write" : "read", {death}};
    if ((copy.flags & flag::use_cpu) != 0) return leeway;
    leeway.choices.push_back(late_transfer);
    // A program may watch the end of an ordered one.
    if ((copy.flags & flag::ordered) == 0)
      leeway.choices.insert(leeway.choices.end(), {late_watched, last_piece_only});
    return leeway;
  }

  void hold_back(const HostedProgram& program, const ProgramCall& call, const Endpoint& endpoint,
                 Transfers::Copy& order) {
    order.is_last_piece_free = call.perturbation == Perturbation::last_piece_only;
    if (!order.is_last_piece_free && call.perturbation != Perturbation::late_transfer &&
        call.perturbation != Perturbation::late_watched)
      return;
    order.hold = program.holds->begin(
        call,
        [held = std::weak_ptr(find(raw(endpoint.subject.id)))] {
          if (const auto it = held.lock()) it->transfers.channel.schedule();
        },
        order.writes ? far_extents(endpoint, order) : near_extents(endpoint, order));
  }

  Task<std::int64_t> copy(const HostedProgram& program, const ProgramCall& call, Endpoint& endpoint,
                          Transfers::Copy order) {
    hold_back(program, call, endpoint, order);
    const std::vector<Extent> sources =
        order.writes ? near_extents(endpoint, order) : std::vector<Extent>();
    for (const Extent& source : sources) look_at_sources(endpoint, program, &source);
    const std::int64_t result = co_await endpoint.transfers.copy(order);
    if (result == 0) note_sources(endpoint, order, sources);
    if (order.memory) take_back(*order.memory);
    co_return result;
  }

  Task<std::int64_t> fence_mark(const ServiceRequest<calls::FenceMark>& request,
                                Endpoint& endpoint) {
    if (request.flags == flag::init_self) look_at_sources(endpoint, request.program, nullptr);
    sources_.erase(endpoint.subject.id);
    return endpoint.transfers.fence_mark(request.flags);
  }

  Task<std::int64_t> fence_wait(const calls::FenceWait& call, Endpoint& endpoint) {
    sources_.erase(endpoint.subject.id);
    return endpoint.transfers.fence_wait(call.mark);
  }

  Task<std::int64_t> fence_signal(const calls::FenceSignal& call, Endpoint& endpoint) {
    sources_.erase(endpoint.subject.id);
    return endpoint.transfers.fence_signal({call.local_offset, call.local_value},
                                           {call.remote_offset, call.remote_value}, call.flags);
  }

  /// Answers with each extent's place in the owner's memory. False if one has none.
  static bool locate(const Mapping& mapping, const ServiceRequest<calls::Mmap>& request) {
    ProgramReply& reply = request.reply;
    const Driver& far = *mapping.driver->fabric.driver(mapping.peer->id);
    for (const auto& [copy, range] : mapping.pages.extents) {
      const auto window = far.windows.find(copy->counterpart);
      const ProgramPages* pages =
          window == far.windows.end() ? nullptr : pages_of(window->second->memory.block);
      if (pages == nullptr || !pages->start.shared ||
          (reply.maps != no_program && reply.maps != pages->start.program))
        return false;
      reply.maps = pages->start.program;
      request.answer({.address = pages->start.address + range.offset, .size = range.size});
    }
    return true;
  }

  Task<std::int64_t> map(const ServiceRequest<calls::Mmap>& request, Endpoint& endpoint) {
    std::shared_ptr<Mapping> mapping;
    const std::int64_t result = co_await endpoint.windows.map({request.offset, request.size},
                                                              request.protection, "mmap", mapping);
    if (!mapping) co_return result;
    if (!locate(*mapping, request)) {
      co_await mapping->unmap();
      co_return -ENOMEM;
    }
    mapping->on_revoke = [&program = request.program, &tracer = tracer_] {
      tracer.set_state(program.subject, "killed");
      if (program.memory->outside != nullptr) program.memory->outside->kill(program.id);
    };
    mapped_.push_back({request.program.id, request.address, mapping,
                       std::vector<bool>(mapping->size / page_size, true)});
    co_return 0;
  }

  /// A mapping ends with its last page.
  Task<std::int64_t> unmap(ProgramId program, std::uint64_t address, std::uint64_t size) {
    std::vector<std::shared_ptr<Mapping>> ended;
    for (Mapped& mapped : mapped_) {
      if (mapped.program != program) continue;
      for (std::size_t page = 0; page < mapped.pages.size(); ++page)
        if (mapped.address + page * page_size - address < size) mapped.pages[page] = false;
      if (std::ranges::count(mapped.pages, true) == 0) ended.push_back(std::move(mapped.mapping));
    }
    std::erase_if(mapped_, [](const Mapped& it) { return !it.mapping; });

    for (const std::shared_ptr<Mapping>& mapping : ended)
      co_await traced(mapping->subject, {.action = Action::closing, .name = calls::Munmap::name},
                      succeeding(mapping->unmap()));
    co_return 0;
  }

  Driver& driver_;
  Tracer& tracer_;
  std::map<std::uint64_t, std::shared_ptr<Endpoint>> endpoints_;  ///< By descriptor.
  std::vector<Mapped> mapped_;
  /// By endpoint: of the transfers that nothing can have told the program the end of.
  std::map<ObjectId, std::vector<Extent>> sources_;
  unsigned name_count_ = 0;
};

}  // namespace

std::unique_ptr<Service> Fabric::serve(Node& node) {
  Driver* own = driver_on(node);
  return own == nullptr ? nullptr : std::make_unique<LibraryService>(*own);
}

}  // namespace fabscope::scif
