#include "replay/compare/diff.h"

#include <algorithm>

#include "core/trace/describe.h"
#include "replay/export/field_text.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

std::string numbered_line(const Event& event, const State& state, Layouts layouts) {
  return fmt::format("{:>7}  {}", raw(event.seq), describe(event, state, layouts));
}

/// Goes through a trace an event at a time, checking it on the way.
class DiffSide {
 public:
  DiffSide(StoredTrace& trace, const Registry& registry)
      : reader_(trace.reader()), checker_(registry.rule_sets(), collector_) {}

  /// Null at the end.
  const Event* advance() {
    const Seq next{raw(state().seq()) + 1};
    if (!batch_ || batch_->next_seq() == next) batch_ = reader_.batch_at(next);
    if (!batch_) return nullptr;
    checker_.accept(batch_->at(next));
    return &batch_->at(next);
  }

  [[nodiscard]] const State& state() const { return checker_.state(); }

  const std::vector<Finding>& findings() {
    checker_.finish();
    return collector_.findings;
  }

 private:
  CaptureReader& reader_;
  FindingCollector collector_;
  Checker checker_;
  std::shared_ptr<const Batch> batch_;
};

/// All that the event says, by name.
std::vector<std::pair<std::string, std::string>> parts_of(const Event& event, const State& state,
                                                          Layouts layouts) {
  std::vector<std::pair<std::string, std::string>> all{
      {"time", format_time(event.time)},           {"action", std::string(name_of(event.action))},
      {"transport", std::string(event.transport)}, {"object", state.path(event.object)},
      {"name", std::string(event.name)},           {"thread", state.name(event.thread)},
      {"actor", state.name(event.actor)},          {"cause", std::to_string(raw(event.cause))}};
  const Fields fields = fields_of(event, state, layouts);
  for (std::size_t index = 0; const std::string& name : distinct_names(fields))
    all.emplace_back(name, labelled_text(fields[index++]));
  return all;
}

using DiffCounts = std::map<std::string, std::array<std::uint64_t, 2>>;

std::vector<TraceDiff::Count> unequal_counts(const DiffCounts& all) {
  std::vector<TraceDiff::Count> unequal;
  for (const auto& [name, counts] : all)
    if (counts[0] != counts[1]) unequal.push_back({name, counts});
  std::ranges::sort(unequal, {}, [](const TraceDiff::Count& it) {
    return std::pair<std::int64_t, const std::string&>(
        -std::abs(static_cast<std::int64_t>(it.counts[0] - it.counts[1])), it.name);
  });
  return unequal;
}

/// The events up to `last`, with the state that they were in.
std::vector<std::string> lines_up_to(Seq last, std::uint64_t count, CaptureReader& reader,
                                     Layouts layouts) {
  State state = reader.state_at(Seq{raw(last) - std::min(count, raw(last))});
  std::vector<std::string> lines;
  while (state.seq() < last) {
    const Seq next{raw(state.seq()) + 1};
    const auto batch = reader.batch_at(next);
    if (!batch) break;
    state.apply(batch->at(next));
    lines.push_back(numbered_line(batch->at(next), state, layouts));
  }
  return lines;
}

void find_differences(StoredTrace& first, StoredTrace& second, bool ignores_time, TraceDiff& diff) {
  constexpr std::size_t max_count = 10;
  const auto reader_of = [](StoredTrace& trace) {
    return [&trace](Seq seq) { return trace.reader().batch_at(seq); };
  };
  DifferenceFinder finder({reader_of(first), reader_of(second)}, ignores_time);
  while (const std::optional<Difference> found = finder.next(UINT64_MAX)) {
    diff.has_more_differences = diff.differences.size() == max_count;
    if (diff.has_more_differences) return;
    diff.differences.push_back(*found);
  }
}

}  // namespace

std::vector<TraceDiff::Change> changes_between(const std::array<const Event*, 2>& events,
                                               const std::array<const State*, 2>& states,
                                               Layouts layouts, bool ignores_time) {
  std::vector<TraceDiff::Change> changes;
  for (std::size_t side = 0; side < events.size(); ++side) {
    for (auto& [name, value] : parts_of(*events[side], *states[side], layouts)) {
      auto change = std::ranges::find(changes, name, &TraceDiff::Change::name);
      if (change == changes.end()) change = changes.insert(change, {name});
      change->values[side] = std::move(value);
    }
  }
  // Between two events of different sorts, every field would be listed.
  const bool same_sort =
      events[0]->action == events[1]->action && events[0]->layout == events[1]->layout;
  std::erase_if(changes, [&](const TraceDiff::Change& it) {
    return it.values[0] == it.values[1] || (ignores_time && it.name == "time") ||
           (!same_sort && (it.values[0].empty() || it.values[1].empty()));
  });
  if (!changes.empty()) return changes;
  const auto [first, second] = std::ranges::mismatch(events[0]->bytes, events[1]->bytes);
  const auto offset = static_cast<std::size_t>(first - events[0]->bytes.begin());
  const auto from_there = [&](const Event* it) {
    return to_hex(it->bytes.subspan(offset, std::min<std::size_t>(16, it->bytes.size() - offset)));
  };
  if (first != events[0]->bytes.end() || second != events[1]->bytes.end())
    return {{fmt::format("bytes from offset {}", offset),
             {from_there(events[0]), from_there(events[1])}}};
  return {{"object_id",
           {std::to_string(raw(events[0]->object)), std::to_string(raw(events[1]->object))}}};
}

TraceDiff diff_traces(StoredTrace& first, StoredTrace& second, const Registry& registry,
                      const DiffOptions& options) {
  std::array<DiffSide, 2> sides{DiffSide(first, registry), DiffSide(second, registry)};
  TraceDiff diff;
  DiffCounts event_counts;
  for (std::uint64_t seq = 1;; ++seq) {
    const std::array events{sides[0].advance(), sides[1].advance()};
    if (events[0] == nullptr && events[1] == nullptr) break;
    const bool both = events[0] != nullptr && events[1] != nullptr;
    const bool alike = both && are_alike(*events[0], *events[1], options.ignores_time);
    if (both && !alike) ++diff.differing_count;
    if (diff.divergence == Seq::none) {
      if (alike) continue;
      diff.divergence = Seq{seq};
      if (both)
        diff.changes = changes_between(events, {&sides[0].state(), &sides[1].state()},
                                       registry.layouts(), options.ignores_time);
    }
    for (std::size_t side = 0; side < sides.size(); ++side) {
      if (events[side] == nullptr) continue;
      const Event& event = *events[side];
      const State& state = sides[side].state();
      ++event_counts[fmt::format("{} {} {}", name_of(event.action), state.path(event.object),
                                 event.name)][side];
      if (diff.after[side].size() <= options.context)
        diff.after[side].push_back(numbered_line(event, state, registry.layouts()));
    }
  }
  DiffCounts finding_counts;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    diff.event_counts[side] = raw(sides[side].state().seq());
    diff.durations[side] = sides[side].state().time();
    for (const Finding& finding : sides[side].findings()) ++finding_counts[finding.rule][side];
  }
  diff.events = unequal_counts(event_counts);
  diff.findings = unequal_counts(finding_counts);
  if (diff.divergence == Seq::none) return diff;
  find_differences(first, second, options.ignores_time, diff);
  diff.before = lines_up_to(Seq{raw(diff.divergence) - 1}, options.context, first.reader(),
                            registry.layouts());
  return diff;
}

}  // namespace fabscope
