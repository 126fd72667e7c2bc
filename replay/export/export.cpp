#include "replay/export/export.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/base/text.h"
#include "replay/export/event_writer.h"
#include "replay/export/html/report.h"
#include "replay/export/pcapng_writer.h"
#include "replay/import/trace_filter.h"
#include "replay/run/record.h"
#include "replay/survey/packet_timing.h"
#include "replay/survey/units.h"

namespace fabscope {
namespace {

class PacketWriter final : public EventWriter {
 public:
  PacketWriter(std::ostream& out, PcapngWriter::Setup setup)
      : out_(out), setup_(std::move(setup)) {}

  void begin(std::span<const Finding> findings) override {
    writer_ = std::make_unique<PcapngWriter>(out_, setup_, findings);
  }
  void add(const ExportedEvent& exported) override {
    writer_->add(exported.event, exported.state, exported.wanted);
  }
  std::uint64_t finish() override {
    writer_->finish();
    return writer_->packet_count();
  }

 private:
  std::ostream& out_;
  PcapngWriter::Setup setup_;
  std::unique_ptr<PcapngWriter> writer_;
};

std::unique_ptr<EventWriter> writer_for(const ExportOptions& options, const Metadata& metadata,
                                        Layouts layouts, std::ostream& out) {
  if (options.format == ExportFormat::csv) return csv_writer(out, layouts);
  if (options.format == ExportFormat::perfetto) return perfetto_writer(out, layouts);
  return std::make_unique<PacketWriter>(
      out, PcapngWriter::Setup{start_time(metadata).value_or(Time()), options.tap});
}

[[noreturn]] void refuse_empty_selection(StoredTrace& trace) {
  throw InputError("{}: none of its {} is selected", trace.name(),
                   counted(trace.reader().event_count(), "event"));
}

std::uint64_t export_report(StoredTrace& trace, const Registry& registry, Selection selection,
                            std::ostream& out) {
  const Examination examined = examine(registry, {trace.path(), trace.name()});
  std::uint64_t count = examined.file.capture->event_count();
  if (raw(selection.last) >= count) selection.last = Selection().last;
  html::ReportScope scope{.range = examined.survey->extent, .text = selection.text()};
  if (!scope.text.empty()) {
    auto listed = std::make_shared<EventSet>();
    PacketTiming timing(selection.filter.needs_timing() ? examined.survey : nullptr);
    scope.range = {max_time, -max_time};
    count = 0;
    read_matching(trace.reader(), {}, registry.layouts(),
                  [&](const Event& event, const State& state) {
                    if (!selection.has(timing.timed(event), state, registry.layouts())) return;
                    listed->add(event.seq);
                    scope.range.include(event.time);
                    ++count;
                  });
    scope.listed = std::move(listed);
  }
  if (count == 0) refuse_empty_selection(trace);
  html::write_report(examined, scope, trace.warnings(), registry, out);
  // So that the caller learns of any damage.
  static_cast<void>(trace.reader().batch_at(Seq{examined.file.capture->event_count() + 1}));
  return count;
}

}  // namespace

bool Selection::has(const Event& event, const State& state, Layouts layouts) const {
  return event.seq >= first && event.seq <= last && event.time >= from && event.time <= to &&
         filter.matches(event, state, layouts);
}

std::string Selection::text() const {
  const Selection all;
  std::string limits;
  if (first != all.first) limits += fmt::format(" from event {}", raw(first));
  if (from != all.from) limits += " from " + short_time(from, Time(1));
  if (last != all.last) limits += fmt::format(" to event {}", raw(last));
  if (to != all.to) limits += " to " + short_time(to, Time(1));
  if (!filter.empty()) limits += " that match " + filter.text();
  return limits.empty() ? "" : "the events" + limits;
}

std::optional<ExportFormat> export_format_for(const std::filesystem::path& file) {
  const std::string extension = boost::to_lower_copy(file.extension().string());
  if (extension == ".pcapng" || extension == ".pcap") return ExportFormat::pcapng;
  if (extension == ".json" || extension == ".perfetto") return ExportFormat::perfetto;
  if (extension == ".html" || extension == ".htm") return ExportFormat::html;
  return extension == ".csv" ? std::optional(ExportFormat::csv) : std::nullopt;
}

std::optional<Time> start_time(const Metadata& metadata) {
  const auto start = parse_number(metadata.start_time_ns);
  if (!start || *start >= static_cast<std::uint64_t>(max_time.count())) return std::nullopt;
  return Time(*start);
}

std::uint64_t export_trace(StoredTrace& trace, const Registry& registry,
                           const ExportOptions& options, std::ostream& out) {
  const Selection& selection = options.selection;
  if (options.format == ExportFormat::html) return export_report(trace, registry, selection, out);
  PacketTiming timing(selection.filter.needs_timing() ? survey_of(trace, registry) : nullptr);
  const std::unique_ptr<EventWriter> writer =
      writer_for(options, trace.reader().metadata(), registry.layouts(), out);
  std::vector<bool> wanted;
  EventVisitor surveyor([&](const Event& event, const State& state) {
    const Event& timed = timing.timed(event);
    wanted.push_back(selection.has(timed, state, registry.layouts()));
    if (wanted.back()) writer->survey(timed, state);
  });
  const std::vector<Finding> findings = trace.check(registry, &surveyor);
  if (std::ranges::find(wanted, true) == wanted.end()) refuse_empty_selection(trace);

  writer->begin(findings);
  std::size_t position = 0;
  EventVisitor adder([&](const Event& event, const State& state) {
    const auto about = std::ranges::equal_range(findings, event.seq, {}, &Finding::seq);
    if (position < wanted.size())
      writer->add({timing.timed(event), state, about, wanted[position++]});
  });
  Checker folder({}, adder);
  trace.reader().read(folder);
  return writer->finish();
}

}  // namespace fabscope
