#pragma once

// A log is read in two passes. First each format picks its records out of the lines of all files.
// Then the records become events, in time order, with the whole log known.

#include <map>
#include <memory>
#include <set>

#include "core/logs/line_prefix.h"
#include "core/logs/log_tracer.h"

namespace fabscope {

class LogFormat;

/// A line without its prefixes, colours and odd spaces, among its neighbours, since a message may
/// be wrapped over several.
struct LogLine {
  LinePrefix prefix;
  std::uint64_t number = 0;
  std::uint64_t offset = 0;  ///< Of `text`, among the cleaned lines of its file.
  std::string_view text;
  std::string_view onward;  ///< `text` and the next few lines, each ending in a line feed.
  const LogLine* previous = nullptr;
};

/// Where a record was found.
struct LogEntry {
  LogFormat* format = nullptr;
  std::uint32_t record = 0;  ///< Its position among those of its format.
  std::uint32_t file = 0;
  std::uint32_t number = 0;  ///< Its position among all, as they were found.
  std::uint64_t line = 0;
  Stamp stamp;
  const std::string* host = nullptr;  ///< From the line's prefix; empty without one.
};

/// What the order of the logs, and their report, must know of a record.
struct RecordTraits {
  std::string_view host;  ///< If the record itself names it.
  /// Only an error that is no mere consequence has one. It can cause those of a higher rank.
  std::optional<unsigned> cause_rank;
  bool is_echo = false;       ///< It repeats another record.
  std::string_view unjudged;  ///< Why no rule can judge it, or nothing.
};

/// What the first pass has found so far.
class LogIndex {
 public:
  static constexpr std::size_t max_entry_count = 5'000'000;

  void begin_file(std::uint32_t file);

  /// The part of the line and its followers that no record has taken.
  [[nodiscard]] Scanner unread(const LogLine& line) const;
  /// How much of that lies in the line itself.
  [[nodiscard]] std::size_t unread_size(const LogLine& line) const;
  /// All before the scanner is taken.
  void consume(const LogLine& line, const Scanner& scanner);
  [[nodiscard]] bool has_consumed(std::uint64_t offset) const { return consumed_to_ > offset; }

  /// Null if the current file has given none.
  [[nodiscard]] const LogEntry* latest_in_file() const {
    return entries.empty() || entries.back().file != file_ ? nullptr : &entries.back();
  }

  /// Throws InputError beyond the limit.
  LogEntry& add(LogFormat& format, std::size_t record, const LogLine& line);
  /// Something that begins like a record cannot be read to its end.
  void note_damage(std::uint64_t line, std::string what);
  /// Of the current file: a sentence, or nothing.
  [[nodiscard]] std::string damage() const;

  std::vector<LogEntry> entries;
  std::set<std::string, std::less<>> hosts;

 private:
  std::uint32_t file_ = 0;
  std::uint64_t consumed_to_ = 0;
  std::string first_damage_;
  std::uint64_t damage_count_ = 0;
};

class LogFormat : public Immovable {
 public:
  virtual void read(const LogLine& line, LogIndex& index) = 0;
  virtual void end_file(LogIndex& /*index*/) {}

  /// Whether it is to have each line after the other formats, since it would claim theirs.
  [[nodiscard]] virtual bool reads_leftovers() const { return false; }
  /// Whether each record stands alone, so that its stamp may move it before an earlier line.
  [[nodiscard]] virtual bool may_reorder() const { return false; }
  /// Between the passes.
  virtual void prepare() {}
  /// After `prepare`.
  [[nodiscard]] virtual RecordTraits traits_of(const LogEntry& /*entry*/) const { return {}; }
  /// `host` is what the line's prefix says, where the log is of several hosts, and else
  /// `unnamed_host`.
  virtual void emit(const LogEntry& entry, std::string_view host, LogTracer& tracer) = 0;
  /// Before the error that leads, if no stamp shows that it came first.
  virtual void emit_order_unknown(const LogEntry& /*entry*/, LogTracer& /*tracer*/) const {}
};

}  // namespace fabscope
