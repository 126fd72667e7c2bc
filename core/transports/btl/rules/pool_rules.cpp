#include <fmt/core.h>

#include <set>

#include "core/transports/btl/rules/rules.h"
#include "core/transports/btl/rules/side_judge.h"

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

struct PoolNotes {
  struct Pool {
    std::uint64_t element_size = 0;
    std::uint64_t limit = 0;
    bool in_sma = false;
    std::uint64_t element_count = 0;
    std::set<std::uint64_t> in_use;
    std::size_t in_use_at_call = 0;
  };

  std::map<ObjectId, Pool> pools;
  std::map<std::uint64_t, std::uint64_t> area_blocks;  ///< From start to end.
};

class PoolRules final : public SideJudge<PoolNotes> {
 public:
  explicit PoolRules(const Court& court)
      : SideJudge(court, {Kind::object, Kind::state, Kind::call, Kind::return_}) {}

 private:
  using Pool = PoolNotes::Pool;

  void judge_side(const Event& event, Side& side, Side& /*peer*/) override {
    if (event.action == Action::created && event.object == side.endpoint) side.area_blocks.clear();
    if (event.action == Action::created &&
        event.value(pool_creation::shape[pool_creation::element_size].name))
      side.pools[event.object] = {event.values[pool_creation::element_size],
                                  event.values[pool_creation::limit],
                                  event.name.starts_with(names::buffer_pool)};
    if (event.action == Action::destroyed) side.pools.erase(event.object);
    if (event.kind() == Kind::call)
      for (auto& [id, pool] : side.pools) pool.in_use_at_call = pool.in_use.size();
    // A put waits, so other calls come between its two events.
    if (event.action == Action::returned && event.name != names::put &&
        event.name != names::transfer &&
        static_cast<std::int64_t>(event.values[call_return::result]) < 0)
      check_refusal(event, side);
    const auto pool = side.pools.find(event.object);
    if (event.action == Action::changed && pool != side.pools.end())
      check_change(event, side, pool->second);
  }

  void check_refusal(const Event& event, const Side& side) {
    for (const auto& [id, pool] : side.pools)
      if (pool.in_use.size() != pool.in_use_at_call)
        report(refusal_leaks, Evidence::of(event), side.device,
               fmt::format("{} is refused, but {} goes from {} in use to {}", event.name,
                           state_.name(id), pool.in_use_at_call, pool.in_use.size()),
               {id});
  }

  void check_change(const Event& event, Side& side, Pool& pool) {
    const std::uint64_t element = event.values[pool_change::element];
    const std::uint64_t free = event.values[pool_change::free];
    const std::uint64_t in_use = event.values[pool_change::in_use];
    const std::uint64_t count = event.values[pool_change::elements];
    if (event.name == names::grown) {
      if (pool.in_sma)
        check_block(event, side, element, (count - pool.element_count) * pool.element_size);
      pool.element_count = count;
    } else if (event.name == names::taken ? !pool.in_use.insert(element).second
                                          : pool.in_use.erase(element) == 0) {
      report(pool_balance, event,
             fmt::format("element {:#x} of {} is {} twice", element, state_.name(event.object),
                         event.name));
      return;
    }
    if (in_use != pool.in_use.size() || free + in_use != pool.element_count ||
        (pool.limit != 0 && pool.element_count > pool.limit))
      report(
          pool_balance, event,
          fmt::format("{} counts {} free and {} in use, but has {} in use of {}, and a limit of {}",
                      state_.name(event.object), free, in_use, pool.in_use.size(),
                      pool.element_count, pool.limit));
  }

  void check_block(const Event& event, Side& side, std::uint64_t start, std::uint64_t size) {
    const auto after = side.area_blocks.lower_bound(start + size);
    const bool overlaps = after != side.area_blocks.begin() && std::prev(after)->second > start;
    if (overlaps || sma::fragment_base(side.slots) + start + size > sma::size)
      report(buffer_overlap, event,
             fmt::format("{} grows by {} bytes at {:#x}, {}", state_.name(event.object), size,
                         start, overlaps ? "over other buffers" : "past the end of the SMA"));
    side.area_blocks[start] = start + size;
  }
};

}  // namespace

RuleSet pool_rules() {
  return {{&pool_balance, &buffer_overlap, &refusal_leaks}, make_judge<PoolRules>, transport_name};
}

}  // namespace fabscope::btl
