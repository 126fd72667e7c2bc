#pragma once

#include "core/transports/nvp2p/model/pinned_pages.h"

namespace fabscope::nvp2p {

inline constexpr std::string_view reads_revoked_defect = "nvp2p.client-reads-revoked";
inline constexpr std::string_view frees_context_defect = "nvp2p.client-frees-context";
inline constexpr std::string_view skips_put_defect = "nvp2p.client-skips-put";
inline constexpr std::string_view lock_inversion_defect = "nvp2p.client-lock-inversion";

/// What the reference client keeps for one pin.
struct Region {
  Region(Scheduler& scheduler, Subject region, BlockPtr memory)
      : subject(region), context(std::move(memory)), lock(scheduler, region, "region.lock") {}

  Subject subject;
  BlockPtr context;  ///< The callback's `data`.
  Lock lock;
  ObjectId process = ObjectId::none;
  bool persistent = false;
  GpuAddress start{};
  std::uint64_t lead = 0;  ///< From `start` to the first byte that was asked for.
  std::uint64_t size = 0;
  PinPtr table;
  DmaMappingPtr mapping;
  std::optional<PinnedPages> pages;

  bool closed = false;  ///< No new DMA may begin.
  std::uint64_t transfer_count = 0;
  /// For each mapping that another driver has of a lent buffer, the actor that it was lent to.
  std::vector<ObjectId> borrowers;
  WaitQueue quiet;
};

using RegionPtr = std::shared_ptr<Region>;

/// A correct client: the driver of a device that reaches GPU memory by DMA, and that lends such
/// memory to other drivers and to processors. Whatever its own callers do, it keeps to the
/// provider's rules in every schedule.
class Client : Immovable {
 public:
  struct Options {
    /// False makes the mistake of returning from the free callback with DMA in flight.
    bool waits_for_dma = true;
  };
  struct Request {
    ObjectId process = ObjectId::none;
    std::string_view name;
    GpuAddress address{};  ///< Neither end need be aligned.
    std::uint64_t size = 0;
    bool persistent = false;
  };
  struct Transfer {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    bool writes = false;
    Time duration{};
  };

  Client(Provider& gpu, std::string_view name, const Options& options);

  Provider& provider;
  const Subject subject;

  Task<int> pin(Request request, RegionPtr& region);
  /// Stops the region's DMA and releases it, revoked or not. An ordinary pin can only be put by
  /// its own process, so others get -EACCES.
  Task<int> unpin(RegionPtr region, ObjectId process);
  /// Queues a DMA on the client's device. -EFAULT once the region is closed.
  int start(const RegionPtr& region, const Transfer& transfer);
  /// A buffer that stands for the region. Once that is closed, it can neither be mapped nor
  /// touched, and the client waits for the mappings that it has.
  [[nodiscard]] BlockPtr lend(const RegionPtr& region, std::string_view name,
                              ObjectId borrower) const;

 private:
  struct Queued {
    RegionPtr region;
    Transfer transfer;
    Seq cause;
  };

  Task<int> pin_revocably(RegionPtr region);
  Task<int> pin_persistently(RegionPtr region);
  [[nodiscard]] std::uint64_t pinned_length(const Region& region) const;
  Task<> on_free(RegionPtr region);
  Task<> take(Lock& lock);
  Task<> quiesce(Region& region);
  Task<int> put(Region& region);
  void discard(Region& region);
  void finish_transfer();

  Scheduler& scheduler_;
  Tracer& tracer_;
  Memory& memory_;
  Options options_;
  Subject device_;
  std::deque<Queued> queue_;
  Timer engine_;
};

}  // namespace fabscope::nvp2p
