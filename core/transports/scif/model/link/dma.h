#pragma once

#include "core/sim/hold.h"
#include "core/transports/scif/model/link/path.h"

namespace fabscope::scif {

/// One call's worth of bytes on their way between two windows.
struct Transfer {
  Subject subject;
  bool writes = false;
  std::size_t pieces_left = 0;
  std::vector<Exposed> bounce_buffers;
  bool aborted = false;
  std::function<void(bool landed)> on_end;
};

/// A descriptor that copies within one page on each side.
struct Piece {
  std::shared_ptr<Transfer> transfer;
  std::uint64_t position = 0;
  std::uint64_t size = 0;
  BusAddress local = BusAddress::none;
  BusAddress remote = BusAddress::none;
  BusAddress bounce = BusAddress::none;
  std::optional<std::uint32_t> staged_crc;  ///< Of what a write has put in the bounce buffer.
  Hold hold;
};

/// An endpoint's DMA channel. The pieces between two markers land in any order.
class DmaChannel : Immovable {
 public:
  /// Called when all that was queued before has landed, or with false if it never will.
  using Marker = std::function<void(bool reached)>;

  /// `on_progress` is called after each step, and is what wakes `waiters`.
  DmaChannel(Station& station, const Path& path, WaitQueue& waiters,
             std::function<void()> on_progress);

  [[nodiscard]] bool idle() const { return queue_.empty(); }
  /// As when upstream's ring of descriptors is, a caller has to wait.
  [[nodiscard]] bool full() const { return queue_.size() >= max_descriptors; }
  /// It has lost bytes, so no fence on it can hold any more.
  [[nodiscard]] bool failed() const { return failed_; }
  /// Copies the source of a write into its bounce buffer.
  void stage(Piece& piece) const;
  void push(Piece piece);
  /// On an idle channel, it is called at once.
  void push(Marker marker);
  /// Copies by the processor.
  void copy_now(const Piece& piece);
  void abort();
  /// Starts the engine if there is work for it.
  void schedule();

  /// Waits for `done` as long as the channel makes progress. Gives 0, -EBUSY, -EINTR, or -ENODEV if
  /// the channel was aborted.
  Task<int> wait_until(Subject about, std::function<bool()> done, bool interruptible);
  /// Waits for what is queued now.
  Task<int> drain(Subject about);
  /// The same, but what takes too long is aborted, so in any case it has ceased to touch memory.
  Task<> quiesce(Subject about);

 private:
  static constexpr std::size_t max_descriptors = 16384;

  struct Descriptor {
    Piece piece;
    Marker marker;
  };

  /// The pieces near the head that could land next.
  struct Candidates {
    std::size_t count = 0;
    std::size_t oldest = 0;
    std::size_t newest = 0;
  };
  [[nodiscard]] Candidates candidates() const;
  void step(bool oldest);
  bool move(const Piece& piece);
  void retire(const Piece& piece, bool landed);

  Station& station_;
  const Path& path_;
  WaitQueue& waiters_;
  std::function<void()> on_progress_;
  std::deque<Descriptor> queue_;
  std::uint64_t step_count_ = 0;
  std::uint64_t abort_count_ = 0;
  bool failed_ = false;
  Timer oldest_;
  Timer newest_;
};

}  // namespace fabscope::scif
