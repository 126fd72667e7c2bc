#include "replay/import/trace_filter.h"

#include <algorithm>
#include <set>

namespace fabscope {

Filter parse_filter_for(StoredTrace& trace, std::string_view text, const Registry& registry) try {
  return Filter::parse_option(text, registry.filter_scope());
} catch (const InputError&) {
  constexpr std::size_t max_names = 4096;
  FilterScope scope = registry.filter_scope();
  std::set<std::string> texts;  // The scope borrows these.
  const auto keep = [&](std::string_view it) -> std::string_view {
    return *texts.emplace(it).first;
  };
  std::set<std::tuple<std::string_view, Format, std::string_view>> seen;
  trace.reader().for_each_event([&](const Event& event) {
    if (std::ranges::count(scope.transports, event.transport) == 0 &&
        scope.transports.size() < max_names)
      scope.transports.push_back(keep(event.transport));
    for (const FieldSpec& spec : event.shape) {
      if (seen.size() == max_names || seen.contains({spec.name, spec.format, spec.words})) continue;
      const FieldSpec& kept =
          scope.fields.emplace_back(FieldSpec{keep(spec.name), spec.format, keep(spec.words)});
      seen.emplace(kept.name, kept.format, kept.words);
    }
  });
  return Filter::parse_option(text, scope);
}

void read_matching(CaptureReader& capture, const Filter& filter, Layouts layouts,
                   const std::function<void(const Event&, const State&)>& visit,
                   const std::function<const Event&(const Event&)>& for_filter) {
  const IndexSignature signature = index_signature(layouts);
  const auto may_match = [&](const Event& event) {
    return filter.may_match(for_filter(event), layouts);
  };
  State state;
  // Damage shortens the list on the way.
  for (std::size_t place = 0; place < capture.summaries().size(); ++place) {
    const CaptureReader::Summary summary = capture.summaries()[place];
    if (!filter.empty() && !capture.may_match(summary, filter, signature)) continue;
    const auto batch =
        filter.empty() ? capture.batch_in_turn(summary.first) : capture.batch_at(summary.first);
    if (!batch) return;
    if (const Seq before{raw(summary.first) - 1}; state.seq() != before) {
      // Catching up takes longer than a look at the batch.
      if (std::ranges::none_of(batch->events(), may_match)) continue;
      capture.advance(state, before);
      if (state.seq() != before) return;
    }
    for (const Event& event : batch->events()) {
      state.apply(event);
      if (filter.matches(for_filter(event), state, layouts)) visit(event, state);
    }
  }
}

}  // namespace fabscope
