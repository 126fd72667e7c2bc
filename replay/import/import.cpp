#include "replay/import/import.h"

#include <fmt/format.h>

#include <algorithm>

#include "replay/import/event_buffer.h"
#include "replay/import/text/text_import.h"
#include "replay/record.h"

namespace fabscope {
namespace {

[[noreturn]] void refuse_import(std::span<const std::string> errors) {
  throw InputError(fmt::to_string(fmt::join(errors, "\n")));
}

}  // namespace

Verdict ImportReport::verdict(std::span<const Finding> findings, const Registry& registry) const {
  Verdict result = verdict_on(findings, {}, registry);
  result.add({.examined = examined, .unexamined = unexamined});
  return result;
}

Verdict ImportReport::reading() const {
  return complete && errors.empty() ? Verdict() : Verdict{.unexamined = unexamined};
}

void ImportInputs::add(InputStream input) {
  const bool has_packets = is_packet_file(input.peek(4));
  input.rewind();
  (has_packets ? packets : texts).push_back(std::move(input));
}

ImportReport import_inputs(ImportInputs& inputs, const PacketOptions& options, EventSink& sink,
                           Metadata& metadata, Ahead ahead) {
  EventBuffer buffer(sink, ahead);
  LogTracer tracer(buffer);
  ImportReport report;
  if (!inputs.packets.empty()) {
    try {
      PacketReport packets = import_packets(inputs.packets, options, tracer, buffer, metadata);
      tracer.machine = packets.machine;
      report = {.packet_count = packets.packet_count,
                .skipped_count = packets.skipped_count,
                .excluded_count = packets.excluded_count,
                .complete = packets.complete,
                .warnings = std::move(packets.warnings)};
    } catch (const InputError& error) {
      // The logs are worth reading even so, unless it was the sink that failed.
      if (inputs.texts.empty() || tracer.next_seq() != Seq{1}) throw;
      metadata.sources.clear();
      report.errors.emplace_back(error.what());
    }
  }
  if (inputs.texts.empty()) return report;
  const TextReport text = import_text(inputs.texts, tracer, metadata);
  report.record_count = text.record_count;
  report.complete &= text.complete;
  std::ranges::copy(text.warnings, std::back_inserter(report.warnings));
  std::ranges::copy(text.errors, std::back_inserter(report.errors));
  if (tracer.next_seq() == Seq{1}) refuse_import(report.errors);
  if (options.narrows() && text.record_count != 0)
    report.warnings.emplace_back(
        "--filter, --from and --to choose among packets; logs are read whole");
  return report;
}

Imported import_to_capture(ImportInputs& inputs, const PacketOptions& options,
                           const Registry& registry, const std::filesystem::path& output,
                           Overwrite overwrite) {
  std::error_code ignored;
  const bool is_new = !std::filesystem::exists(output, ignored);
  try {
    CaptureWriter writer(output, overwrite, {}, registry.layouts());
    FindingCollector collector(&writer);
    Checker checker(registry.rule_sets(), collector);
    ImportReport report = import_inputs(inputs, options, checker, writer.metadata);
    if (!report.errors.empty()) refuse_import(report.errors);
    checker.finish();
    writer.finish(report.verdict(collector.findings, registry));
    return {std::move(report), in_event_order(std::move(collector.findings)), writer.metadata};
  } catch (const InputError&) {
    // A writer keeps what it has committed, which would be in the way of the corrected command.
    if (is_new && std::filesystem::is_regular_file(output, ignored))
      std::filesystem::remove(output, ignored);
    throw;
  }
}

}  // namespace fabscope
