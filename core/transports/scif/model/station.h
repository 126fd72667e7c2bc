#pragma once

#include "core/sim/links.h"
#include "core/sim/machine.h"
#include "core/transports/scif/wire/constants.h"
#include "core/transports/scif/wire/events.h"

namespace fabscope::scif {

class QueuePair;

/// Memory that other nodes can reach.
struct Exposed {
  BlockPtr block;
  BusAddress address = BusAddress::none;

  explicit operator bool() const { return block != nullptr; }
};

/// What a driver has beneath it on one node: memory, kernel threads and the PCIe lanes.
class Station : public Immovable {
 public:
  Station(Machine& owner, Node& home, NodeId number, Subject driver, std::string_view label);

  Machine& machine;
  Tracer& tracer;
  Node& node;
  const NodeId id;
  const Subject subject;
  const std::string name;

  std::map<BusAddress, QueuePair*> queue_pairs;
  std::uint32_t ring_age = 0;
  bool hung = false;
  Time time_hung{};  ///< In all the hangs that have ended.
  Time dma_held_until{};
  WaitQueue changed;  ///< Woken by whatever concerns a node as a whole.

  [[nodiscard]] Placement placement() const { return {&node.power, subject.id, subject.id}; }

  /// Empty if a fault strikes.
  Exposed expose(Subject parent, std::string_view what, std::size_t size);
  void withdraw(Exposed& memory);

  /// Runs the task on a kernel thread of that job.
  void spawn(std::string_view job, Task<> task);
  void discard_tasks();
  /// Returns once the node is not hung.
  Task<> thaw();
  /// As `WaitQueue::wait_for`, but a hung node does not go on, and its timeouts stand still.
  Task<Wake> wait(WaitQueue& queue, Subject about, std::string_view what,
                  std::function<bool()> ready, WaitLimit limit = {});
  [[nodiscard]] WaitLimit within(Time duration, bool interruptible = false) const {
    return {tracer.now + duration, interruptible};
  }

  PostedLink& lane_to(const Station& other);
  virtual void on_doorbell(NodeId from, Doorbell doorbell) = 0;

 private:
  std::map<NodeId, PostedLink> lanes_;
  std::multimap<std::string, Thread> threads_;
};

}  // namespace fabscope::scif
