#include "app/host/driver/runtime/kernel.h"

#include <cerrno>

namespace fabscope::driver {
namespace {

/// After so many edges without a request, a thread is preempted. That counts as so many switches.
constexpr long fuel_between_switches = 100'000;
constexpr std::uint64_t cost_of_preemption = 1'000;

}  // namespace

Kernel::Kernel(Image& image, const Home& home, Subject module, std::string_view name,
               std::uint64_t spin_limit)
    : driver_tracer(home.machine, home.node, module),
      memory(image),
      threads(driver_tracer, name),
      user_memory(driver_tracer, memory, name),
      heap_(driver_tracer, memory, name),
      locks_(driver_tracer, memory),
      complaints_(driver_tracer, memory, heap_, threads),
      pins_(home.gpu == nullptr ? nullptr
                                : std::make_unique<Pins>(
                                      driver_tracer, memory, heap_, *home.gpu,
                                      std::bind_front(&Kernel::invoke, this, FABSCOPE_CALL_BACK))),
      mappings_(driver_tracer, pins_.get()),
      spin_limit_(spin_limit) {}

Task<> Kernel::invoke(fabscope_entry entry, std::uint64_t function, std::uint64_t argument) {
  co_await call(entry, {function, argument});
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
      driver_tracer.complain(names::spinning, &fiber,
                             "keeps running, and the call does not end within spin_limit");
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
      answer = co_await serve_pins(fiber, identity.process);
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

Task<std::int64_t> Kernel::serve_pins(const Fiber& fiber, std::size_t process) {
  if (pins_)
    co_return co_await driver_tracer.within(fiber, pins_->serve(fiber, threads.id_of(process)));
  driver_tracer.complain(names::misconfigured, &fiber,
                         "calls the GPU's driver, but is declared on a node and not on a GPU");
  co_return -ENODEV;
}

std::int64_t Kernel::serve_at_once(const Fiber& fiber) {
  const auto [a, b, c, d, e, f, g] = fiber.request().arguments;
  const Scheduler& scheduler = driver_tracer.machine.scheduler;
  switch (fiber.request().service) {
    case FABSCOPE_BAD_ACCESS: heap_.report_access(&fiber, {a, b}, c != 0); break;
    case FABSCOPE_COMPLAIN: complaints_.complain(fiber); break;
    case FABSCOPE_RACE: complaints_.report_race(fiber); break;
    case FABSCOPE_LOG: {
      std::string line = memory.text_at(a);
      line.erase(line.find_last_not_of('\n') + 1);
      driver_tracer.emit(driver_tracer.module, {.action = Action::sent, .name = names::log}, &fiber,
                         line);
      break;
    }
    case FABSCOPE_ALLOCATE:
      return static_cast<std::int64_t>(
          heap_.allocate(fiber, memory.structure_at<fabscope_allocation>(a)));
    case FABSCOPE_FREE: {
      const Heap::Entry block = heap_.free(fiber, a);
      locks_.forget(block.extent);
      return static_cast<std::int64_t>(block.kind);
    }
    case FABSCOPE_BLOCK_AT: {
      const Heap::Entry block = heap_.block_at(a);
      return give_block(b, block.extent, block.kind);
    }
    case FABSCOPE_CARVE: return static_cast<std::int64_t>(memory.carve_or_refuse(a).start);
    case FABSCOPE_LOCK_INIT: locks_.forget({a, 1}); break;
    case FABSCOPE_UNLOCK: locks_.release(fiber); break;
    case FABSCOPE_IS_LOCKED: return locks_.is_locked(a) ? 1 : 0;
    case FABSCOPE_WAKE: threads.wake(a); break;
    case FABSCOPE_SIGNALLED: return Thread::current(scheduler).take_signal() ? 1 : 0;
    case FABSCOPE_SPAWN:
      threads.spawn(memory.text_at(c), Threads::kernel_process, invoke(FABSCOPE_CALL, a, b), true);
      break;
    case FABSCOPE_COPY: return user_memory.copy(fiber);
    case FABSCOPE_MAP: return mappings_.map(fiber, a, {b, d}, c, e != 0);
    case FABSCOPE_UNMAP: mappings_.unmap(fiber, a, {b, c}); break;
    case FABSCOPE_MAP_ALIKE: mappings_.map_alike(fiber, a, b, {c, d}); break;
    case FABSCOPE_BUS_ADDRESS:
      return static_cast<std::int64_t>(mappings_.bus_address(a, {b, c}).value_or(UINT64_MAX));
    case FABSCOPE_USER_BUFFER: {
      const auto [start, block] = user_memory.buffer_at(a);
      return give_block(b, {start, block ? block->size() : 0}, FABSCOPE_OWN);
    }
    case FABSCOPE_USER_PAGE: exchange_user_page(a, {b, c}, d != 0); break;
    case FABSCOPE_DMA_MAP:
    case FABSCOPE_DMA_UNMAP:
    case FABSCOPE_DMA: return serve_dma(fiber);
    default: return -ENOSYS;
  }
  return 0;
}

std::int64_t Kernel::give_block(std::uint64_t out, Extent extent, std::uint64_t kind) {
  memory.structure_at<fabscope_block>(out) = {extent.start, extent.size, kind};
  return extent.size == 0 ? 0 : 1;
}

void Kernel::exchange_user_page(std::uint64_t address, Extent kernel, bool to_user) {
  const auto [start, block] = user_memory.buffer_at(address);
  const std::uint64_t offset = address - start;
  // The rest of a buffer's last page belongs to nothing.
  if (!block || offset >= block->size() || !memory.may_touch(kernel, !to_user)) return;
  const MutableBytes bytes =
      memory.at({kernel.start, std::min(kernel.size, block->size() - offset)});
  to_user ? block->store(offset, bytes) : block->load(offset, bytes);
}

std::int64_t Kernel::serve_dma(const Fiber& fiber) {
  const fabscope_request& request = fiber.request();
  const auto [start, size, manner, in_block, e, f, g] = request.arguments;
  const BusAddress address{start};
  const auto direction = static_cast<Direction>(manner);
  Bus& bus = driver_tracer.node.bus;
  // The bus knows nothing of stacks, so its events are within a call that has one.
  const Event call =
      driver_tracer.noted({.action = Action::called, .name = names::host_dma}, &fiber);
  driver_tracer.tracer.emit(driver_tracer.module, call);
  int result = 0;
  if (request.service == FABSCOPE_DMA_MAP) {
    const Subject owner = heap_.block_at(in_block).subject;
    const auto block = std::make_shared<Block>(owner.exists() ? owner : driver_tracer.module, size);
    if (bus.map_at(address, driver_tracer.module, names::host_dma, block, size, direction, 0) ==
        BusAddress::none)
      result = -ENOMEM;
  } else if (request.service == FABSCOPE_DMA_UNMAP) {
    bus.unmap(address, size, direction);
  } else if (!mappings_.dma({start, size}, manner != 0)) {
    result = -EFAULT;
  }
  driver_tracer.tracer.leave_call(driver_tracer.module, call.name, result);
  return result;
}

std::uint64_t Kernel::place_text(std::string_view text) {
  const std::uint64_t address = memory.carve_or_refuse(text.size() + 1).start;
  std::ranges::copy(as_bytes(text), memory.at({address, text.size()}).begin());
  return address;
}

}  // namespace fabscope::driver
