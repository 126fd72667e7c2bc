#include "replay/export/export.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/base/text.h"
#include "replay/export/event_writer.h"
#include "replay/export/pcapng_writer.h"
#include "replay/run/record.h"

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

}  // namespace

std::optional<ExportFormat> export_format_for(const std::filesystem::path& file) {
  const std::string extension = boost::to_lower_copy(file.extension().string());
  if (extension == ".pcapng" || extension == ".pcap") return ExportFormat::pcapng;
  if (extension == ".json" || extension == ".perfetto") return ExportFormat::perfetto;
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
  const std::unique_ptr<EventWriter> writer =
      writer_for(options, trace.reader().metadata(), registry.layouts(), out);
  std::vector<bool> wanted;
  EventVisitor surveyor([&](const Event& event, const State& state) {
    wanted.push_back(event.seq >= selection.first && event.seq <= selection.last &&
                     event.time >= selection.from && event.time <= selection.to &&
                     selection.filter.matches(event, state, registry.layouts()));
    if (wanted.back()) writer->survey(event, state);
  });
  const std::vector<Finding> findings = trace.check(registry, &surveyor);
  if (std::ranges::find(wanted, true) == wanted.end())
    throw InputError("{}: none of its {} is selected", trace.name(),
                     counted(wanted.size(), "event"));

  writer->begin(findings);
  std::size_t position = 0;
  EventVisitor adder([&](const Event& event, const State& state) {
    const auto about = std::ranges::equal_range(findings, event.seq, {}, &Finding::seq);
    if (position < wanted.size()) writer->add({event, state, about, wanted[position++]});
  });
  Checker folder({}, adder);
  trace.reader().read(folder);
  return writer->finish();
}

}  // namespace fabscope
