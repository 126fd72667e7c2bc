#include <algorithm>
#include <map>
#include <set>

#include "core/transports/nvp2p/logs/probe.h"

namespace fabscope::nvp2p {
namespace {

/// Only a callback has calls inside it, so any other entry that is still open has lost its return.
void pair_returns(std::span<Probe> probes) {
  std::map<std::uint64_t, std::vector<std::uint32_t>> stacks;
  std::map<std::uint64_t, std::uint64_t> tgids;
  for (std::uint32_t at = 0; at < probes.size(); ++at) {
    Probe& probe = probes[at];
    if (probe.call == Probe::Call::gap) {
      stacks.clear();
      continue;
    }
    if (probe.tgid != 0) tgids[probe.tid] = probe.tgid;
    std::vector<std::uint32_t>& stack = stacks[probe.tid];
    if (!probe.is_return) {
      std::erase_if(stack, [&](std::uint32_t open) {
        return probes[open].call != Probe::Call::callback || probe.call == Probe::Call::callback;
      });
      stack.push_back(at);
      continue;
    }
    const auto entry =
        std::ranges::find(stack, probe.call, [&](std::uint32_t open) { return probes[open].call; });
    if (entry == stack.end()) continue;
    Probe& call = probes[*entry];
    probe.partner = *entry;
    call.partner = at;
    call.result = probe.result;
    if (call.is_get() && probe.succeeds()) call.table = probe.table;
    stack.erase(entry, stack.end());
  }
  for (Probe& probe : probes)
    if (probe.tgid == 0) probe.tgid = tgids[probe.tid];
}

class TableFinder {
 public:
  explicit TableFinder(std::span<Probe> probes) : probes_(probes) {}

  void see(std::uint32_t at) {
    Probe& probe = probes_[at];
    if (probe.call == Probe::Call::gap) {
      ++gap_count_;
      // A get may be among the lost events, so an old address may be a new table's.
      std::erase_if(by_table_, [&](const auto& entry) { return ended_.contains(entry.second); });
    } else if (probe.is_return) {
      if (probe.partner != Probe::nowhere && probes_[probe.partner].is_get() && probe.table != 0 &&
          probe.succeeds())
        bind(probe.partner, probe.table);
    } else if (probe.is_get()) {
      if (probe.succeeds()) await(at);
    } else if (probe.call != Probe::Call::free_mapping) {
      probe.get = find_get(probe);
      const bool ends = probe.call == Probe::Call::callback || (probe.is_put() && probe.succeeds());
      if (probe.get != Probe::nowhere && ends) ended_.insert(probe.get);
      if (probe.get == Probe::nowhere && probe.is_put() && probe.table != 0)
        strays_.emplace_back(at, gap_count_);
    }
  }

  /// A process that gets nothing itself, such as a work queue, puts what another got.
  void adopt_strays() {
    for (const auto& [at, gap_count] : strays_) {
      Probe& put = probes_[at];
      const std::uint32_t get = latest(all_, {gap_count, put.address}, at);
      if (getters_.contains(put.tgid) || get == Probe::nowhere ||
          (probes_[get].table != 0 && probes_[get].table != put.table))
        continue;
      bind(get, put.table);
      put.get = get;
    }
  }

 private:
  /// Gets whose tables have not been seen, by two values that their users give, and in order.
  using Awaited = std::set<std::tuple<std::uint64_t, std::uint64_t, std::uint32_t>>;

  void await(std::uint32_t at) {
    const Probe& get = probes_[at];
    getters_.insert(get.tgid);
    by_address_.insert({get.tgid, get.address, at});
    all_.insert({gap_count_, get.address, at});
    by_thread_.insert({0, get.tid, at});
    if (get.call == Probe::Call::get && get.has_callback) by_data_.insert({0, get.data, at});
  }

  void bind(std::uint32_t at, std::uint64_t table) {
    Probe& get = probes_[at];
    by_address_.erase({get.tgid, get.address, at});
    by_thread_.erase({0, get.tid, at});
    if (table == 0) return;
    get.table = table;
    by_table_[table] = at;
  }

  static std::uint32_t latest(const Awaited& awaited, std::pair<std::uint64_t, std::uint64_t> key,
                              std::uint32_t before = Probe::nowhere) {
    auto found = awaited.lower_bound({key.first, key.second, before});
    if (found == awaited.begin()) return Probe::nowhere;
    const auto& [first, second, at] = *--found;
    return std::pair(first, second) == key ? at : Probe::nowhere;
  }

  /// The get that a table not yet seen would be of.
  [[nodiscard]] std::uint32_t candidate_for(const Probe& use) const {
    if (use.is_put()) {
      const std::uint32_t own = latest(by_address_, {use.tgid, use.address});
      return own != Probe::nowhere ? own : latest(by_address_, {0, use.address});
    }
    if (use.call == Probe::Call::map) return latest(by_thread_, {0, use.tid});
    if (use.call != Probe::Call::callback) return Probe::nowhere;
    const std::uint32_t get = latest(by_data_, {0, use.data});
    return get == Probe::nowhere || ended_.contains(get) ||
                   (use.table != 0 && probes_[get].table != 0 && probes_[get].table != use.table)
               ? Probe::nowhere
               : get;
  }

  std::uint32_t find_get(const Probe& use) {
    const auto entry = by_table_.find(use.table);
    const std::uint32_t known = entry == by_table_.end() ? Probe::nowhere : entry->second;
    if (use.table == 0 && use.call != Probe::Call::callback) return Probe::nowhere;
    const bool fits = known != Probe::nowhere &&
                      (!use.is_put() || use.address == probes_[known].address) &&
                      (use.call != Probe::Call::callback || use.data == probes_[known].data);
    if (fits && !ended_.contains(known)) return known;
    const std::uint32_t candidate = candidate_for(use);
    // Only a get that came after the old table's can have been given its address.
    if (candidate != Probe::nowhere && (known == Probe::nowhere || candidate > known)) {
      // A map names no address, so a thread's latest get is a guess unless it is its only one.
      if (use.call == Probe::Call::map &&
          latest(by_thread_, {0, use.tid}, candidate) != Probe::nowhere) {
        by_table_.erase(use.table);
        return Probe::nowhere;
      }
      bind(candidate, use.table);
      return candidate;
    }
    // A put ignores its address, so a wrong one is no sign of another pin unless one is awaited.
    const bool may_be_new =
        known != Probe::nowhere && ended_.contains(known) && !fits && !by_thread_.empty();
    return may_be_new || (!fits && use.call == Probe::Call::callback) ? Probe::nowhere : known;
  }

  std::span<Probe> probes_;
  std::map<std::uint64_t, std::uint32_t> by_table_;
  Awaited by_address_;
  Awaited by_thread_;
  Awaited by_data_;
  Awaited all_;  ///< Seen or not, by the gaps before them and their addresses.
  std::set<std::uint32_t> ended_;
  std::set<std::uint64_t> getters_;
  std::uint64_t gap_count_ = 0;
  std::vector<std::pair<std::uint32_t, std::uint64_t>> strays_;  ///< With the gaps before them.
};

}  // namespace

void link_probes(std::span<Probe> probes) {
  pair_returns(probes);
  TableFinder finder(probes);
  for (std::uint32_t at = 0; at < probes.size(); ++at) finder.see(at);
  finder.adopt_strays();
}

}  // namespace fabscope::nvp2p
