#include "replay/import/text/text_import.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/text.h"
#include "core/transports/mlx5/logged.h"
#include "replay/import/text/json_events.h"

namespace fabscope {
namespace {

std::string_view advice_on_text(std::string_view name, std::string_view head) {
  if (name.ends_with(".fab") || head.starts_with("node ") || head.contains("\nnode "))
    return ". If it is a scenario, record it with 'fabscope run'";
  if ((head.contains("{\n") || head.contains("{\r\n")) &&
      (head.contains("\"action\"") || head.contains("\"kind\"")))
    return ". If it holds events, put each on one line, as 'jq -c' does";
  return ", so it is not checked";
}

std::string why_unknown(InputStream& input) {
  const ByteView head = input.peek(512);
  if (head.empty())
    return input.is_compressed() && !input.problem().empty() ? "the compressed file cannot be read"
                                                             : "the file is empty";
  const bool is_utf16 = head.size() > 1 && (head[0] ^ head[1]) == 1 && head[0] >= 0xfe;
  if (!is_utf16 && std::ranges::any_of(
                       head, [](std::uint8_t it) { return it < '\t' || (it > '\r' && it < 0x1a); }))
    return "nothing in it is recognised: this is not a Fabscope capture, a pcap or pcapng file, or "
           "a log";
  return fmt::format(
      "nothing in it is recognised: this is text, but has no mlx5 or NCCL error, SCIF message, "
      "nvidia_p2p probe or JSON event{}",
      advice_on_text(input.name(), as_text(head)));
}

class TextImport {
 public:
  TextImport(std::span<InputStream> inputs, LogTracer& tracer) : inputs_(inputs), tracer_(tracer) {}

  TextReport run(Metadata& metadata) {
    for (std::uint32_t file = 0; file < inputs_.size(); ++file) read(file);
    excuse_quiet_ranks();
    sort_by_date();
    for (const auto& format : formats_) format->prepare();
    const LogEntry* previous = nullptr;
    for (const LogEntry& entry : index_.entries) {
      if (previous == nullptr && metadata.start_time_ns.empty() && entry.stamp.date &&
          entry.stamp.has_year)
        metadata.start_time_ns = std::to_string(entry.stamp.date->count());
      if (previous != nullptr)
        tracer_.now = std::min(tracer_.now + time_between(*previous, entry), max_time - Time(1));
      tracer_.locate(inputs_[entry.file].name(), entry.line);
      tracer_.context = {};
      const bool is_named =
          index_.hosts.size() - index_.hosts.count("") > 1 && !entry.host->empty();
      entry.format->emit(entry, is_named ? *entry.host : mlx5::logged::unnamed_host, tracer_);
      previous = &entry;
    }
    report_.record_count += index_.entries.size();
    tracer_.note_places(metadata);
    return std::move(report_);
  }

 private:
  void read(std::uint32_t file) {
    InputStream& input = inputs_[file];
    const std::string if_unknown = why_unknown(input);
    const std::size_t first_entry = index_.entries.size();
    index_.begin_file(file);
    JsonEvents events(input.name(), tracer_);
    LogLines lines(input);
    while (const LogLine* line = lines.next())
      if (!events.read(*line, index_))
        for (const auto& format : formats_) format->read(*line, index_);
    events.finish(index_.entries.size() != first_entry);
    for (const auto& format : formats_) format->end_file(index_);
    carry_stamps(std::span(index_.entries).subspan(first_entry));
    report_.record_count += events.count();

    std::string damage = index_.damage();
    if (!input.problem().empty()) damage = input.problem();
    input.rewind();
    if (events.count() == 0 && index_.entries.size() == first_entry) {
      report_.errors.push_back(fmt::format("{}: {}{}", input.name(), if_unknown,
                                           damage.empty() ? "" : " (" + damage + ')'));
      if (damage.empty() && !if_unknown.contains("capture"))
        quiet_.emplace_back(report_.errors.size() - 1, file);
      return;
    }
    if (const auto last = lines.open_end(); last && damage.empty() && !index_.has_consumed(*last))
      damage = "the last line has no end, so the file may be cut short";
    report_.complete &= damage.empty();
    if (!damage.empty()) report_.warnings.push_back(fmt::format("{}: {}", input.name(), damage));
    for (const std::string& warning : events.warnings())
      report_.warnings.push_back(fmt::format("{}: {}", input.name(), warning));
  }

  /// Among a job's logs, those of the ranks that saw no error are no mistake.
  void excuse_quiet_ranks() {
    if (quiet_.empty() || std::ranges::count(index_.entries, nccl_, &LogEntry::format) == 0) return;
    for (const auto& [error, file] : quiet_) report_.errors[error].clear();
    std::erase(report_.errors, "");
    report_.warnings.push_back(
        fmt::format("{}{}: nothing is recognised there, as in the log of a rank that saw no error",
                    inputs_[quiet_[0].second].name(),
                    quiet_.size() == 1 ? "" : " and " + counted(quiet_.size() - 1, "more file")));
  }

  /// A record without a stamp is as late as the one before it.
  static void carry_stamps(std::span<LogEntry> entries) {
    for (std::size_t at = 1; at < entries.size(); ++at) {
      Stamp& stamp = entries[at].stamp;
      const Stamp& before = entries[at - 1].stamp;
      if (!stamp.date && !stamp.uptime) stamp = before;
      // Syslog gives no year, and a log can run into the next.
      if (stamp.date && before.date && !stamp.has_year && !before.has_year &&
          *before.date - *stamp.date > std::chrono::days(300))
        *stamp.date += std::chrono::days(366);
    }
  }

  /// The dated records change places among themselves, so that the first error of many logs leads.
  void sort_by_date() {
    std::vector<std::size_t> places;
    for (std::size_t at = 0; const LogEntry& entry : index_.entries) {
      if (entry.stamp.date && entry.format->may_reorder()) places.push_back(at);
      ++at;
    }
    std::vector<LogEntry> dated;
    dated.reserve(places.size());
    for (const std::size_t at : places) dated.push_back(index_.entries[at]);
    std::ranges::sort(dated, {}, [](const LogEntry& it) {
      return std::tuple(it.stamp.date, it.file, it.line, it.record);
    });
    for (std::size_t at = 0; at < places.size(); ++at) index_.entries[places[at]] = dated[at];
  }

  /// Nothing where the two clocks differ or one went back, as it does at a reboot.
  static Time time_between(const LogEntry& first, const LogEntry& second) {
    const Stamp& from = first.stamp;
    const Stamp& to = second.stamp;
    Time step{};
    if (from.uptime && to.uptime && first.file == second.file && first.host == second.host)
      step = *to.uptime - *from.uptime;
    else if (from.date && to.date && from.has_year == to.has_year)
      step = *to.date - *from.date;
    return std::clamp(step, Time(), max_time);
  }

  std::span<InputStream> inputs_;
  LogTracer& tracer_;
  std::array<std::unique_ptr<LogFormat>, 4> formats_{nvp2p_probe_format(), nccl_error_format(),
                                                     scif_trace_format(), mlx5_dump_format()};
  LogFormat* nccl_ = formats_[1].get();
  LogIndex index_;
  TextReport report_;
  std::vector<std::pair<std::size_t, std::uint32_t>> quiet_;  ///< Their errors and their files.
};

}  // namespace

TextReport import_text(std::span<InputStream> inputs, LogTracer& tracer, Metadata& metadata) {
  return TextImport(inputs, tracer).run(metadata);
}

TextReport import_text(ByteView bytes, EventSink& sink) {
  InputStream input(bytes, "text");
  LogTracer tracer(sink);
  Metadata metadata;
  return import_text({&input, 1}, tracer, metadata);
}

}  // namespace fabscope
