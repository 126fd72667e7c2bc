#include "replay/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/trace/text.h"
#include "core/transports/roce/packet_tracer.h"
#include "replay/import/pcap_reader.h"
#include "replay/record.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

std::optional<roce::Framing> framing_for(std::uint32_t link_type) {
  switch (link_type) {
    case 1: return roce::Framing::ethernet;
    case 101:
    case 228:
    case 229: return roce::Framing::ip;
    case 113: return roce::Framing::cooked;
    case 197: return roce::Framing::erf;
    case 247: return roce::Framing::infiniband;
    case 276: return roce::Framing::cooked_v2;
    default: return std::nullopt;
  }
}

/// With the time of each one's first packet; a file without any comes last.
std::multimap<Time, fs::path> in_time_order(std::span<const fs::path> files) {
  std::multimap<Time, fs::path> ordered;
  for (const fs::path& path : files) {
    if (file_kind(path) != FileKind::packets)
      throw InputError(fmt::format("{}: this is not a pcap or pcapng file", path.string()));
    PcapReader reader(path);
    const auto first = reader.next();
    ordered.emplace(first ? first->time : max_time, path);
  }
  return ordered;
}

class PacketImport final : EventSink {
 public:
  PacketImport(EventSink& sink, Time start) : sink_(sink), start_(start), tracer_(*this) {}

  [[nodiscard]] Seq next_seq() const { return Seq{raw(last_) + 1}; }

  void add(const fs::path& path, ImportReport& report) {
    PcapReader reader(path);
    std::set<std::uint32_t> unknown_link_types;
    const ImportReport before = report;
    const std::optional<Time> previous_end = latest_;
    bool overlaps = false;
    while (const auto record = reader.next()) {
      overlaps |= record->frame == 1 && previous_end > record->time;
      latest_ = record->time;
      const auto framing = framing_for(record->link_type);
      if (!framing) unknown_link_types.insert(record->link_type);
      const bool known = framing && tracer_.add({*framing, record->bytes, record->time - start_,
                                                 record->frame, record->wire_length});
      ++(known ? report.packet_count : report.skipped_count);
    }
    std::vector<std::string> problems;
    if (report.packet_count == before.packet_count)
      problems.push_back(
          fmt::format("no RoCE or InfiniBand packet among its {}",
                      counted(report.skipped_count - before.skipped_count, "packet")));
    if (!unknown_link_types.empty())
      problems.push_back(fmt::format("packets of link type {} cannot be read",
                                     fmt::join(unknown_link_types, ", ")));
    if (overlaps)
      problems.emplace_back(
          "it begins before the previous file ends, but is read after it; to interleave them, use "
          "mergecap");
    if (!reader.problem().empty()) problems.push_back(reader.problem());
    if (!problems.empty())
      report.warnings.push_back(fmt::format("{}: {}", path.string(), fmt::join(problems, "; ")));
  }

 private:
  void accept(const Event& event) override {
    last_ = event.seq;
    sink_.accept(event);
  }

  EventSink& sink_;
  Time start_;
  std::optional<Time> latest_;
  Seq last_ = Seq::none;
  roce::PacketTracer tracer_;
};

}  // namespace

ImportReport import_packets(std::span<const fs::path> files, EventSink& sink, Metadata& metadata) {
  const std::multimap<Time, fs::path> ordered = in_time_order(files);
  const Time start = ordered.begin()->first;
  metadata.start_time_ns = std::to_string(start.count());
  ImportReport report;
  PacketImport import(sink, start);
  for (const auto& [time, path] : ordered) {
    metadata.sources[import.next_seq()] = path.string();
    import.add(path, report);
  }
  if (report.packet_count == 0) throw InputError(fmt::to_string(fmt::join(report.warnings, "\n")));
  return report;
}

Imported import_to_capture(std::span<const fs::path> files, const Registry& registry,
                           const fs::path& output, Overwrite overwrite) {
  CaptureWriter writer(output, overwrite, {});
  FindingCollector collector(&writer);
  Checker checker(registry.rule_sets(), collector);
  ImportReport report = import_packets(files, checker, writer.metadata);
  checker.finish();
  writer.finish(
      verdict_text(std::ranges::count(collector.findings, Severity::error, &Finding::severity) == 0,
                   collector.findings));
  return {std::move(report), in_event_order(std::move(collector.findings)), writer.metadata};
}

}  // namespace fabscope
