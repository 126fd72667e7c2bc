#include "core/transports/nvp2p/model/client.h"

#include <algorithm>
#include <cerrno>

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

// A region's context holds two flags.
constexpr std::size_t revoked_flag = 0;
constexpr std::size_t table_freed_flag = 1;
constexpr std::size_t context_size = 64;
constexpr std::array<std::uint8_t, 1> flag_set{1};

constexpr PciDevice own_device{0xffff'8880'ffff'0000};

class Loan final : public Aperture {
 public:
  Loan(RegionPtr region, ObjectId lender, ObjectId borrower)
      : region_(std::move(region)), lender_(lender), borrower_(borrower) {}

  bool load(std::size_t offset, MutableBytes into) override {
    const PinnedPages* pages = reachable();
    return pages != nullptr && pages->load(region_->lead + offset, into, lender_);
  }
  bool store(std::size_t offset, ByteView from) override {
    const PinnedPages* pages = reachable();
    return pages != nullptr && pages->store(region_->lead + offset, from, lender_);
  }
  bool attach() override {
    if (region_->closed) return false;
    ++mapping_count_;
    region_->borrowers.push_back(borrower_);
    return true;
  }
  void detach() override {
    --mapping_count_;
    region_->borrowers.erase(std::ranges::find(region_->borrowers, borrower_));
    region_->quiet.wake_all();
  }
  [[nodiscard]] bool revoked() const override { return reachable() == nullptr; }

 private:
  /// Closing takes the pages from processors at once, but cannot stop a device that has them.
  [[nodiscard]] const PinnedPages* reachable() const {
    const std::optional<PinnedPages>& pages = region_->pages;
    return pages && (!region_->closed || mapping_count_ != 0) ? &*pages : nullptr;
  }

  RegionPtr region_;
  ObjectId lender_;
  ObjectId borrower_;
  std::size_t mapping_count_ = 0;
};

}  // namespace

Client::Client(Provider& gpu, std::string_view name, const Options& options)
    : provider(gpu),
      subject(gpu.machine.tracer.create(gpu.node.subject.in(transport_name), ObjectType::device,
                                        fmt::format("{}.driver", name))),
      scheduler_(gpu.machine.scheduler),
      tracer_(gpu.machine.tracer),
      memory_(gpu.node.memory),
      options_(options),
      device_(tracer_.create(gpu.node.subject.in(transport_name), ObjectType::device,
                             fmt::format("{}.dma", name))),
      engine_(scheduler_, fmt::format("{}.dma", name), {&gpu.node.power, device_.id, device_.id},
              [this] { finish_transfer(); }) {}

Task<> Client::take(Lock& lock) {
  co_await yield(scheduler_);
  co_await lock.acquire();
}

Task<int> Client::pin(Request request, RegionPtr& region) {
  if (request.size == 0 || request.size > Provider::max_allocation_size) co_return -EINVAL;
  const Subject made = tracer_.create(subject, ObjectType::resource, request.name);
  BlockPtr context = memory_.allocate(made, "context", context_size);
  if (!context) {
    tracer_.destroy(made);
    co_return -ENOMEM;
  }
  const auto fresh = std::make_shared<Region>(scheduler_, made, std::move(context));
  fresh->process = request.process;
  fresh->persistent = request.persistent;
  fresh->lead = raw(request.address) % provider.page_bytes();
  fresh->start = GpuAddress{raw(request.address) - fresh->lead};
  fresh->size = request.size;
  int result = co_await (request.persistent ? pin_persistently(fresh) : pin_revocably(fresh));
  if (result == 0 && !fresh->pages) {
    // It was built against the provider's own header, so the versions cannot differ.
    tracer_.set_state(made, names::warn_on);
    result = -enotsupp;
  }
  if (result == 0) {
    region = fresh;
    co_return 0;
  }
  if (fresh->table) co_await put(*fresh);
  discard(*fresh);
  co_return result;
}

Task<int> Client::pin_revocably(RegionPtr region) {
  // The callback can run before get returns, and the table dies with it. Holding the lock that it
  // takes keeps the table, and cannot deadlock: get is done with the API lock by then. For the same
  // reason there is no dma_map_pages here, which needs both a live table and the API lock.
  const bool locks = !provider.machine.has_defect(reads_revoked_defect);
  if (locks) co_await take(region->lock);
  const Requester requester{region->process, region->subject};
  const Callback callback{[this, region] { return on_free(region); }, region->context->address(),
                          region->context->subject().id};
  const int result = co_await provider.get_pages(requester, {}, {}, region->start,
                                                 pinned_length(*region), region->table, callback);
  if (result == 0) region->pages = PinnedPages::read(provider, region->table);
  if (locks) region->lock.release();
  co_return result;
}

Task<int> Client::pin_persistently(RegionPtr region) {
  const Requester requester{region->process, region->subject};
  const std::uint64_t length = pinned_length(*region);
  int result = co_await (
      cap_persistent_pages(provider.options.profile)
          ? provider.get_pages(requester, {}, {}, region->start, length, region->table, {})
          : provider.get_pages_persistent(requester, region->start, length, region->table,
                                          flags_default));
  if (result == 0)
    result = co_await provider.dma_map_pages(own_device, region->table, region->mapping);
  if (result == 0) region->pages = PinnedPages::read(provider, region->table, *region->mapping);
  co_return result;
}

std::uint64_t Client::pinned_length(const Region& region) const {
  return round_up(region.lead + region.size, provider.page_bytes());
}

Task<> Client::on_free(RegionPtr region) {
  co_await take(region->lock);
  memory_.write(*region->context, revoked_flag, flag_set);
  region->closed = true;
  region->lock.release();
  if (options_.waits_for_dma) co_await quiesce(*region);
  co_await yield(scheduler_);
  provider.free_page_table(region->table);
  memory_.write(*region->context, table_freed_flag, flag_set);
}

Task<> Client::quiesce(Region& region) {
  while (region.transfer_count != 0) co_await region.quiet.wait(scheduler_, region.subject, "dma");
  while (!region.borrowers.empty()) {
    // How long that takes is up to whoever handed the buffer on.
    const ActingAs borrower(tracer_, region.borrowers.front());
    co_await region.quiet.wait(scheduler_, region.subject, "dma");
  }
}

Task<int> Client::unpin(RegionPtr region, ObjectId process) {
  if (!region->persistent && process != region->process) co_return -EACCES;
  co_await take(region->lock);
  std::array<std::uint8_t, 1> revoked{};
  memory_.read(*region->context, revoked_flag, revoked);
  region->closed = true;
  // The callback holds the API lock while it waits for this one.
  const bool puts_locked = provider.machine.has_defect(lock_inversion_defect);
  if (!puts_locked) region->lock.release();
  co_await quiesce(*region);
  // Also if revoked: only put's wait for the API lock shows that the callback has returned.
  const bool skips_put = (revoked[0] != 0 && provider.machine.has_defect(frees_context_defect)) ||
                         provider.machine.has_defect(skips_put_defect);
  const int result = skips_put ? 0 : co_await put(*region);
  if (puts_locked) region->lock.release();
  // Called in a callback, it cannot put, and the pin's own callback will need the context.
  if (result == -EIO) co_return result;
  discard(*region);
  co_return 0;
}

Task<int> Client::put(Region& region) {
  if (region.mapping) co_await provider.dma_unmap_pages(own_device, region.table, region.mapping);
  if (region.persistent && cap_get_pages_persistent_api(provider.options.profile))
    co_return co_await provider.put_pages_persistent(region.start, region.table, flags_default);
  co_return co_await provider.put_pages(region.process, {}, {}, region.start, region.table);
}

void Client::discard(Region& region) {
  memory_.free(*region.context);
  tracer_.destroy(region.lock.subject());
  tracer_.destroy(region.subject);
}

int Client::start(const RegionPtr& region, const Transfer& transfer) {
  if (transfer.offset > region->size || transfer.size > region->size - transfer.offset)
    return -EINVAL;
  if (region->closed) return -EFAULT;
  ++region->transfer_count;
  queue_.push_back({region, transfer, tracer_.context.cause});
  if (!engine_.pending()) engine_.wake_at(tracer_.now + transfer.duration);
  return 0;
}

void Client::finish_transfer() {
  const auto [region, transfer, cause] = std::move(queue_.front());
  queue_.pop_front();
  if (!queue_.empty()) engine_.wake_at(tracer_.now + queue_.front().transfer.duration);
  tracer_.context.cause = cause;
  if (std::optional<PinnedPages>& pages = region->pages)
    pages->exercise(region->lead + transfer.offset, transfer.size, transfer.writes, subject.id);
  --region->transfer_count;
  region->quiet.wake_all();
  scheduler_.note_progress();
}

BlockPtr Client::lend(const RegionPtr& region, std::string_view name, ObjectId borrower) const {
  const std::optional<PinnedPages>& pages = region->pages;
  if (region->closed || !pages) return nullptr;
  return pages->remap(name, region->lead, region->size,
                      std::make_unique<Loan>(region, subject.id, borrower));
}

}  // namespace fabscope::nvp2p
