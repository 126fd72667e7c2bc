#pragma once

#include "core/transports/usnic/model/device.h"

namespace fabscope::usnic {

/// What a caller attaches to a request.
struct Context {
  std::uint64_t value = 0;  ///< Comes back in the completion.
  /// Called once the buffers are the caller's again, whether or not there is a completion. It is
  /// not called for a refused request.
  std::function<void()> retire;
};

/// A posted send or receive.
struct Request {
  Context context;
  std::size_t length = 0;  ///< As the caller passed it.
  bool signalled = true;
  std::uint32_t first_slot = 0;
  std::uint32_t descriptor_count = 0;
  std::vector<Buffer> pieces;  ///< For a receive: where each descriptor points.
};

/// Software's side of a WQ or RQ: the descriptors, the credits and the requests that hold them.
class WorkRing : Immovable {
 public:
  WorkRing(Device& device, Subject endpoint, QueueNumber number, Side side, const DmaArea& memory);

  /// The smallest ring with that many credits.
  [[nodiscard]] static std::uint32_t size_for(std::uint64_t credits, std::uint32_t smallest);

  [[nodiscard]] const RingPlace& place() const { return place_; }
  [[nodiscard]] std::uint32_t credits() const { return credits_; }
  [[nodiscard]] std::uint32_t next_slot() const { return next_slot_; }
  [[nodiscard]] const std::deque<Request>& requests() const { return requests_; }
  [[nodiscard]] std::uint32_t last_slot(const Request& request) const {
    return place_.wrap(request.first_slot + request.descriptor_count - 1);
  }

  void post(Request request, std::span<const Descriptor> descriptors);
  /// With a send descriptor, the doorbell tells the NIC which lines to prefetch.
  void ring_doorbell(const Descriptor* prefetch = nullptr);
  /// Takes back the credits up to and including `slot`, which belongs to the last of the oldest
  /// `request_count` requests.
  void reclaim(std::uint32_t slot, std::size_t request_count);
  /// Takes back the credits of the oldest sends, as far as they are silent and the NIC has read
  /// them.
  void reclaim_silent();
  void discard();

 private:
  void retire_oldest();
  void trace_move(Action action, std::string_view name, std::uint32_t from, std::uint32_t to);

  Device& device_;
  QueueNumber number_;
  Side side_;
  BlockPtr memory_;
  RingPlace place_;
  std::uint32_t credits_;
  std::uint32_t next_slot_ = place_.start;
  std::uint32_t oldest_slot_ = place_.start;  ///< Upstream's `last_comp` plus 1.
  std::uint32_t posted_index_ = place_.start;
  std::deque<Request> requests_;
};

}  // namespace fabscope::usnic
