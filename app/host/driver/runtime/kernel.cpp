#include "app/host/driver/runtime/kernel.h"

#include <cerrno>

namespace fabscope::driver {
namespace {

/// After so many edges without a request, a thread is preempted. That counts as so many switches.
constexpr long fuel_between_switches = 100'000;
constexpr std::uint64_t cost_of_preemption = 1'000;

/// In the order of fabscope_complaint.
constexpr std::array complaint_states{names::warning,     names::atomic_sleep, names::bug,
                                      names::undefined,   names::crashed,      names::unsupported,
                                      names::unsupported, names::unreached};

}  // namespace

Kernel::Kernel(Image& image, nvp2p::Provider& gpu, Subject module, std::string_view name,
               std::uint64_t spin_limit)
    : driver_tracer(gpu.machine, gpu.node, module),
      memory(image),
      threads(driver_tracer, name),
      user_memory(driver_tracer, memory, name),
      heap_(driver_tracer, memory, name),
      locks_(driver_tracer, memory),
      pins_(driver_tracer, memory, heap_, gpu, std::bind_front(&Kernel::invoke, this)),
      mappings_(driver_tracer, pins_),
      spin_limit_(spin_limit) {}

Task<> Kernel::invoke(std::uint64_t function, std::uint64_t argument) {
  co_await call(FABSCOPE_CALL, {function, argument});
}

Thread::Suspension Kernel::let_others_run(std::uint64_t spent) {
  // Running takes no time, so a thread that polls would starve the timer that it waits for.
  constexpr std::uint64_t timeless_switches = 1'000;
  constexpr Time pause = std::chrono::microseconds(100);
  Scheduler& scheduler = driver_tracer.machine.scheduler;
  if (spent < timeless_switches) return yield(scheduler);
  Thread& thread = Thread::current(scheduler);
  thread.wake_at(driver_tracer.tracer.now + pause);
  return thread.suspend();
}

Task<std::int64_t> Kernel::call(fabscope_entry entry, Fiber::Arguments arguments) {
  const ActingAs driver(driver_tracer.tracer, driver_tracer.module.id);
  const Threads::Identity identity = threads.current();
  if (is_unloaded) driver_tracer.crash(nullptr, "it is called after it was unloaded");
  Fiber fiber(memory, entry, arguments);
  Effort effort{identity};
  const std::size_t awaited = identity.in_background ? 0 : 1;
  awaited_call_count_ += awaited;
  if (!identity.in_background) driver_tracer.machine.scheduler.note_progress();
  long fuel = fuel_between_switches;
  for (std::int64_t answer = 0; !driver_tracer.has_panicked();) {
    fabscope_module& exports = memory.exports();
    exports.fuel = fuel;
    exports.thread = identity.thread;
    exports.process = identity.process;
    exports.now_ns = static_cast<std::uint64_t>(driver_tracer.tracer.now.count());
    const Fiber::Stop stop = fiber.resume(answer);
    fuel = memory.exports().fuel;
    const std::uint64_t service = fiber.request().service;
    if (stop == Fiber::Stop::returned) {
      awaited_call_count_ -= awaited;
      co_return fiber.result();
    }
    if (stop == Fiber::Stop::signalled) {
      driver_tracer.crash(&fiber, fiber.signal_text());
    } else if (effort.switches > spin_limit_) {
      driver_tracer.complain(names::spinning, &fiber, "keeps running, and the call does not end");
      driver_tracer.panic();
    } else if (service == FABSCOPE_SWITCH || service == FABSCOPE_OUT_OF_FUEL) {
      fuel = fuel_between_switches;
      effort.switches += service == FABSCOPE_SWITCH ? 1 : cost_of_preemption;
      co_await let_others_run(effort.switches);
    } else if (service == FABSCOPE_LOCK) {
      answer = co_await locks_.acquire(fiber);
    } else if (service == FABSCOPE_WAIT) {
      answer = co_await wait(fiber, effort);
    } else if (service >= FABSCOPE_INIT_MAPPING) {
      answer =
          co_await driver_tracer.within(fiber, pins_.serve(fiber, threads.id_of(identity.process)));
    } else {
      answer = serve_at_once(fiber);
    }
  }
  while (true) co_await Thread::current(driver_tracer.machine.scheduler).suspend();
}

Task<std::int64_t> Kernel::wait(const Fiber& fiber, Effort& effort) {
  constexpr std::uint64_t shortest_rest_ns = 1'000'000;
  constexpr std::uint64_t sleeps_of_finite_work = 20;
  constexpr std::uint64_t longest_ns = 366ULL * 24 * 3600 * 1'000'000'000;
  const auto& arguments = fiber.request().arguments;
  Threads::Wait wanted{arguments[0], memory.text_at(arguments[1]), {}, arguments[3] != 0};
  if (arguments[2] <= longest_ns) wanted.timeout = Time(arguments[2]);
  ++effort.switches;
  if (!effort.identity.in_background) {
    if (wanted.timeout)
      driver_tracer.machine.scheduler.note_progress(driver_tracer.tracer.now + *wanted.timeout);
  } else if (wanted.address != 0 || arguments[2] >= shortest_rest_ns) {
    // Such work may rightly go round for ever, if it rests in between. It must not keep the run
    // from ending, unless a call may be waiting for it.
    effort.switches = 0;
    if (awaited_call_count_ == 0 &&
        (wanted.what.empty() || ++effort.sleeps > sleeps_of_finite_work))
      wanted.urgency = Urgency::poll;
  }
  if (wanted.what.empty()) co_return co_await threads.wait(wanted);
  co_return co_await driver_tracer.within(fiber, threads.wait(wanted));
}

std::int64_t Kernel::serve_at_once(const Fiber& fiber) {
  const auto [a, b, c, d, e, f, g] = fiber.request().arguments;
  const Scheduler& scheduler = driver_tracer.machine.scheduler;
  switch (fiber.request().service) {
    case FABSCOPE_BAD_ACCESS: heap_.report_access(&fiber, {a, b}, c != 0); break;
    case FABSCOPE_COMPLAIN: complain(fiber); break;
    case FABSCOPE_LOG: {
      std::string line = memory.text_at(a);
      line.erase(line.find_last_not_of('\n') + 1);
      driver_tracer.emit(driver_tracer.module, {.action = Action::sent, .name = names::log}, &fiber,
                         line);
      break;
    }
    case FABSCOPE_ALLOCATE:
      return static_cast<std::int64_t>(
          heap_.allocate(fiber, {a, b != 0, d == 0, memory.text_at(c)}));
    case FABSCOPE_FREE: locks_.forget(heap_.free(fiber, a)); break;
    case FABSCOPE_SIZE_OF: return static_cast<std::int64_t>(heap_.size_of(a));
    case FABSCOPE_LOCK_INIT: locks_.forget({a, 1}); break;
    case FABSCOPE_UNLOCK: locks_.release(fiber); break;
    case FABSCOPE_IS_LOCKED: return locks_.is_locked(a) ? 1 : 0;
    case FABSCOPE_WAKE: threads.wake(a); break;
    case FABSCOPE_SIGNALLED:
      if (!Thread::current(scheduler).take_signal()) break;
      Thread::current(scheduler).signal(1);
      return 1;
    case FABSCOPE_SPAWN:
      threads.spawn(memory.text_at(c), Threads::kernel_process, invoke(a, b), true);
      break;
    case FABSCOPE_COPY: return user_memory.copy(fiber);
    case FABSCOPE_MAP: return mappings_.map(fiber, a, {b, d}, c, e != 0);
    case FABSCOPE_UNMAP: mappings_.unmap(fiber, a, {b, c}); break;
    case FABSCOPE_MAP_ALIKE: mappings_.map_alike(fiber, a, b); break;
    case FABSCOPE_BUS_ADDRESS:
      return static_cast<std::int64_t>(mappings_.bus_address(a, b).value_or(UINT64_MAX));
    case FABSCOPE_DMA: return dma(fiber);
    default: return -ENOSYS;
  }
  return 0;
}

void Kernel::complain(const Fiber& fiber) {
  const auto& arguments = fiber.request().arguments;
  const std::uint64_t kind = std::min<std::uint64_t>(arguments[0], FABSCOPE_UNREACHED);
  const bool stops = kind >= FABSCOPE_BUG && kind <= FABSCOPE_LIMIT;
  // Each place is reported once, or a loop would bury all else.
  if (complaints_.emplace(kind, fiber.stack_text()).second || stops || kind == FABSCOPE_UNREACHED)
    driver_tracer.complain(complaint_states[kind], &fiber, memory.text_at(arguments[1]));
  if (stops) driver_tracer.panic();
}

std::int64_t Kernel::dma(const Fiber& fiber) {
  const auto& arguments = fiber.request().arguments;
  const Extent target{arguments[0], arguments[1]};
  const bool writes = arguments[2] != 0;
  // The kernel's memory has the same addresses on the bus.
  if (target.start >= FABSCOPE_HEAP_START && target.start < FABSCOPE_HEAP_END)
    return heap_.check(&fiber, target, writes) ? 0 : -EFAULT;
  const Event call = driver_tracer.noted({.action = Action::called, .name = "dma"}, &fiber);
  driver_tracer.tracer.emit(driver_tracer.module, call);
  const int result = mappings_.dma(target, writes) ? 0 : -EFAULT;
  driver_tracer.tracer.leave_call(driver_tracer.module, call.name, result);
  return result;
}

std::uint64_t Kernel::place_text(std::string_view text) {
  const std::uint64_t address = memory.carve(text.size() + 1, 0);
  std::ranges::copy(as_bytes(text), memory.at({address, text.size()}).begin());
  return address;
}

}  // namespace fabscope::driver
