#include "replay/compare/diff.h"

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

struct DiffRequest {
  std::array<std::string, 2> files;
  DiffOptions options;
  PacketFlags packets;
};

/// Of changes or counts, each of which has a name and a value on either side.
std::vector<JsonObject> pairs_json(const auto& all) {
  std::vector<JsonObject> objects;
  for (const auto& [name, values] : all)
    objects.emplace_back().add("name", name).add("a", values[0]).add("b", values[1]);
  return objects;
}

std::vector<JsonObject> differences_json(const TraceDiff& diff) {
  std::vector<JsonObject> objects;
  for (const Difference& difference : diff.differences) {
    JsonObject& object = objects.emplace_back();
    for (std::size_t side = 0; const char* name : {"a", "b"}) {
      const Difference::Stretch& stretch = difference.sides[side];
      const std::uint64_t end = std::min(raw(stretch.end), diff.event_counts[side++] + 1);
      object.add(fmt::format("seq_{}", name), stretch.first)
          .add(fmt::format("events_{}", name), end - raw(stretch.first));
    }
  }
  return objects;
}

void print_diff_json(const TraceDiff& diff, const Verdict& verdict) {
  JsonObject object;
  add_verdict(object, verdict, "").add_flag("same", verdict.passed());
  print_json(object.add("seq", diff.divergence)
                 .add("changes", pairs_json(diff.changes))
                 .add("before", diff.before)
                 .add("after_a", diff.after[0])
                 .add("after_b", diff.after[1])
                 .add("events_a", diff.event_counts[0])
                 .add("events_b", diff.event_counts[1])
                 .add("differing", diff.differing_count)
                 .add("differences", differences_json(diff))
                 .add("counts", pairs_json(diff.events))
                 .add("findings", pairs_json(diff.findings)));
}

void print_diff_summary(const TraceDiff& diff) {
  constexpr std::size_t max_shown = 10;
  Table rows{{"", "A", "B"},
             {"events", std::to_string(diff.event_counts[0]), std::to_string(diff.event_counts[1])},
             {"duration", format_duration(diff.durations[0]), format_duration(diff.durations[1])}};
  for (const auto& [name, counts] : diff.findings)
    rows.push_back({"findings of " + name, std::to_string(counts[0]), std::to_string(counts[1])});
  if (!diff.events.empty()) rows.push_back({"from there on:"});
  for (const auto& [name, counts] :
       std::span(diff.events).first(std::min(max_shown, diff.events.size())))
    rows.push_back({"  " + name, std::to_string(counts[0]), std::to_string(counts[1])});
  if (diff.events.size() > max_shown)
    rows.push_back({fmt::format("  and {} more", diff.events.size() - max_shown)});
  print_line("");
  print_table(rows);
  if (diff.events.empty())
    print_line("The same things happen as often in both; the order, time or values differ at {}.",
               counted(diff.differing_count, "event"));
}

void print_diff_text(const TraceDiff& diff, const std::array<std::string, 2>& files) {
  constexpr std::array labels{'A', 'B'};
  if (diff.divergence == Seq::none) {
    print_line("{} and {} have the same {}", files[0], files[1],
               counted(diff.event_counts[0], "event"));
    return;
  }
  print_line("{} (A) and {} (B) diverge at event {}", files[0], files[1], raw(diff.divergence));
  for (const auto& [name, values] : diff.changes)
    print_line("  {}: {} in A, {} in B", name, values[0].empty() ? "none" : values[0],
               values[1].empty() ? "none" : values[1]);
  print_line("");
  for (const std::string& line : diff.before) print_line("  " + line);
  for (std::size_t side = 0; side < labels.size(); ++side) {
    for (const std::string& line : diff.after[side]) print_line("{} {}", labels[side], line);
    if (diff.after[side].empty()) print_line("{} ends here", labels[side]);
  }
  print_line("");
  for (std::size_t number = 0; const Difference& difference : diff.differences)
    print_line("difference {}: {}", ++number, difference.text());
  if (diff.has_more_differences) print_line("and more, which 'fabscope open' steps through");
  print_diff_summary(diff);
}

Exit diff_command(const Context& context, const DiffRequest& request) {
  const ShownProgress progress;
  if (request.files[0] == "-" && request.files[1] == "-")
    throw InputError("-: standard input can be read only once");
  const PacketOptions packets = request.packets.parse(*context.registry);
  StoredTrace first(open_trace(request.files[0]), *context.registry, packets);
  StoredTrace second(open_trace(request.files[1]), *context.registry, packets);
  const TraceDiff diff = diff_traces(first, second, *context.registry, request.options);
  Verdict verdict = first.reading();
  verdict.add(second.reading());
  // A trace that ends for want of the rest of its file has not been seen to differ.
  const auto breaks_off = [&](StoredTrace& trace) {
    return !trace.reading().passed() && raw(diff.divergence) > trace.reader().event_count();
  };
  if (diff.divergence != Seq::none && !breaks_off(first) && !breaks_off(second))
    verdict.unmet.push_back(
        {.message = fmt::format("they diverge at event {}", raw(diff.divergence))});
  if (context.json)
    print_diff_json(diff, verdict);
  else
    print_diff_text(diff, request.files);
  print_warnings(first.warnings());
  return conclude_reading(verdict, second.warnings());
}

}  // namespace

void declare_diff(Command& root) {
  constexpr std::uint64_t max_context = 100'000;
  Command& command = root.add("diff", "Show where two traces first differ, and sum up the rest");
  DiffRequest& request = command.runs(diff_command);
  command.takes("a", request.files[0], any_trace).required();
  command.takes("b", request.files[1], "Another").required();
  command.number("--context", request.options.context,
                 "Events to show before and after (default 3)", 0, max_context);
  command.takes("--ignore-time", request.options.ignores_time, "Compare all but the times");
  request.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
