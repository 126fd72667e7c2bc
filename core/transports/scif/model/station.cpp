#include "core/transports/scif/model/station.h"

#include <algorithm>

namespace fabscope::scif {

Station::Station(Machine& owner, Node& home, NodeId number, Subject driver, std::string_view label)
    : machine(owner), tracer(owner.tracer), node(home), id(number), subject(driver), name(label) {}

Exposed Station::expose(Subject parent, std::string_view what, std::size_t size) {
  BlockPtr block = node.memory.allocate(parent, what, size);
  if (!block) return {};
  const BusAddress address = node.bus.map(parent, what, block, size, Direction::coherent);
  if (address != BusAddress::none) return {std::move(block), address};
  node.memory.free(*block);
  return {};
}

void Station::withdraw(Exposed& memory) {
  if (!memory) return;
  node.bus.unmap(memory.address, memory.block->size(), Direction::coherent);
  node.memory.free(*memory.block);
  memory = {};
}

void Station::spawn(std::string_view job, Task<> task) {
  const std::string label = fmt::format("{}.{}", name, job);
  const auto [first, last] = threads_.equal_range(label);
  auto thread = std::find_if(first, last, [](const auto& it) { return !it.second.running(); });
  if (thread == last)
    thread = threads_.emplace(
        std::piecewise_construct, std::forward_as_tuple(label),
        std::forward_as_tuple(machine.scheduler, node.power, subject, label, subject.id));
  thread->second.start(std::move(task));
}

void Station::discard_tasks() {
  for (auto& [label, thread] : threads_) thread.discard();
}

Task<> Station::thaw() {
  if (hung)
    co_await changed.wait_for(machine.scheduler, subject, "its hung node",
                              [this] { return !hung; });
}

Task<Wake> Station::wait(WaitQueue& queue, Subject about, std::string_view what,
                         std::function<bool()> ready, WaitLimit limit) {
  Wake wake = Wake::woken;
  while (!ready()) {
    if (wake != Wake::woken) co_return wake;
    const Time hung_before = time_hung;
    wake = co_await queue.wait_for(machine.scheduler, about, what, ready, limit);
    co_await thaw();
    if (limit.deadline) *limit.deadline += time_hung - hung_before;
    if (wake == Wake::timed_out && tracer.now < limit.deadline) wake = Wake::woken;
  }
  co_return Wake::woken;
}

PostedLink& Station::lane_to(const Station& other) {
  const auto found = lanes_.find(other.id);
  if (found != lanes_.end()) return found->second;
  const Placement place{&other.node.power, other.subject.id, subject.id};
  return lanes_
      .try_emplace(other.id, machine.scheduler, fmt::format("{}>{}", name, other.name), place)
      .first->second;
}

}  // namespace fabscope::scif
