#include <set>

#include "core/rules/general/strikes.h"
#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"
#include "core/transports/btl/wire/parameters.h"

namespace fabscope::btl {
namespace {

constexpr Rule pool_balance{
    "btl.pool-balance", Severity::error, "A pool's counts do not add up",
    "The free elements and those in use are all that the pool has, and no more than its limit. An "
    "element is taken only while free, and given back only while in use."};
constexpr Rule buffer_overlap{
    "btl.buffer-overlap", Severity::error, "SMA buffers overlap, or leave the fragment area",
    "Two messages would share bytes in the peer's memory, or be written past its SMA."};
constexpr Rule refusal_leaks{"btl.refusal-leaks", Severity::error,
                             "A refused call changes how much of a pool is in use",
                             "Each retry would lose a fragment or a buffer, until none is left."};
constexpr Rule needless_error{
    "btl.needless-error", Severity::error, "A send fails, and nothing explains that",
    "It is out of resources although both pools of SMA buffers have a free one, or gives ERROR on "
    "an open endpoint of a node that is alive."};

class PoolRules final : public Judge {
 public:
  explicit PoolRules(const Court& court) : Judge(court) {
    const Interest changed = own(Action::changed);
    on(own(Action::created).about(ObjectType::queue_pair), &Facts::side_of, &PoolRules::clear_area);
    on(own(Action::created), &Facts::side_of, &PoolRules::add_pool);
    on(own(Action::destroyed), [this](const Event& event) { pools_.erase(event.object); });
    on(own(Kind::call), &Facts::side_of, &PoolRules::note_use);
    // A put waits, so what other calls have changed meanwhile is not held against it.
    for (const auto name : {names::put, names::transfer})
      on(own(Action::returned).named(name), &Facts::side_of, &PoolRules::note_use);
    on(own(Action::returned), &Facts::side_of, &PoolRules::check_refusal);
    on(own(Action::returned).named(names::send), &Facts::side_of, &PoolRules::check_send);
    on(changed.named(names::grown), &PoolRules::pool_of, &PoolRules::check_growth);
    on(changed.named(names::taken), &PoolRules::pool_of, &PoolRules::check_take);
    on(changed.named(names::given_back), &PoolRules::pool_of, &PoolRules::check_return);
  }

 private:
  struct Pool : PoolCreation {
    const Side* side = nullptr;
    bool in_sma = false;
    std::uint64_t element_count = 0;
    std::set<std::uint64_t> in_use;
    std::size_t in_use_at_call = 0;
  };

  Pool* pool_of(const Event& event) { return entry_or_null(pools_, event.object); }

  void clear_area(const Event& /*event*/, const Side& side) { area_blocks_.erase(&side); }

  void add_pool(const Event& event, const Side& side) {
    if (event.has<PoolCreation>())
      pools_[event.object] = {
          event.as<PoolCreation>(), &side,
          event.name == names::eager_buffers || event.name == names::max_buffers};
  }

  void note_use(const Event& /*event*/, const Side& side) {
    for (auto& [id, pool] : pools_)
      if (pool.side == &side) pool.in_use_at_call = pool.in_use.size();
  }

  void check_refusal(const Event& event, const Side& side) {
    if (event.as<CallReturn>().result >= 0) return;
    for (const auto& [id, pool] : pools_)
      if (pool.side == &side && pool.in_use.size() != pool.in_use_at_call)
        report(refusal_leaks, event, side.device,
               fmt::format("{} is refused, but {} goes from {} in use to {}", event.name,
                           state_.name(id), pool.in_use_at_call, pool.in_use.size()),
               {id});
  }

  void check_send(const Event& event, const Side& side) {
    const auto is_used_up = [&](const auto& entry) {
      const Pool& pool = entry.second;
      return pool.side == &side && pool.in_sma && pool.in_use.size() == pool.element_count;
    };
    const std::int64_t result = event.as<CallReturn>().result;
    if (result == std::to_underlying(Result::out_of_resource)
            ? std::ranges::none_of(pools_, is_used_up)
            : result == std::to_underlying(Result::error) && side.open && !strikes_.has_outage)
      report(needless_error, event, side.device, "{} gives {} for no reason", event.name, result);
  }

  void check_growth(const Event& event, Pool& pool) {
    const auto change = event.as<PoolChange>();
    if (pool.in_sma)
      check_block(event, *pool.side, change.element,
                  (change.elements - pool.element_count) * pool.element_size);
    pool.element_count = change.elements;
    check_counts(event, pool, true);
  }

  void check_take(const Event& event, Pool& pool) {
    check_counts(event, pool, pool.in_use.insert(event.as<PoolChange>().element).second);
  }

  void check_return(const Event& event, Pool& pool) {
    check_counts(event, pool, pool.in_use.erase(event.as<PoolChange>().element) != 0);
  }

  void check_counts(const Event& event, const Pool& pool, bool has_changed) {
    const auto change = event.as<PoolChange>();
    if (!has_changed)
      report(pool_balance, event, "element {:#x} of {} is {} twice", *change.element,
             state_.name(event.object), event.name);
    else if (change.in_use != pool.in_use.size() ||
             change.free + change.in_use != pool.element_count ||
             (pool.limit != 0 && pool.element_count > pool.limit))
      report(pool_balance, event,
             "{} counts {} free and {} in use, but has {} in use of {}, and a limit of {}",
             state_.name(event.object), *change.free, *change.in_use, pool.in_use.size(),
             pool.element_count, *pool.limit);
  }

  void check_block(const Event& event, const Side& side, std::uint64_t start, std::uint64_t size) {
    auto& blocks = area_blocks_[&side];
    const auto after = blocks.lower_bound(start + size);
    const bool overlaps = after != blocks.begin() && std::prev(after)->second > start;
    if (overlaps || sma::fragment_base(side.slots) + start + size > sma::size)
      report(buffer_overlap, event, "{} grows by {} bytes at {:#x}, {}", state_.name(event.object),
             size, start, overlaps ? "over other buffers" : "past the end of the SMA");
    blocks[start] = start + size;
  }

  const Strikes& strikes_ = facts<Strikes>();
  std::map<ObjectId, Pool> pools_;
  std::map<const Side*, std::map<std::uint64_t, std::uint64_t>> area_blocks_;  ///< Start to end.
};

}  // namespace

RuleSet pool_rules() {
  return {{&pool_balance, &buffer_overlap, &refusal_leaks, &needless_error},
          make_judge<PoolRules>,
          transport_name};
}

}  // namespace fabscope::btl
