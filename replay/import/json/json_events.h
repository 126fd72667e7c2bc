#pragma once

// Events as JSON Lines: what `events --json` prints, or as little as
//
//   {"action": "produced", "object": "nic/tx", "to": 3, "slots": 8}

#include <deque>

#include "core/logs/log_format.h"
#include "replay/import/json/json_line.h"
#include "replay/import/json/json_objects.h"
#include "replay/import/json/unjudged_events.h"
#include "replay/import/text/text_tracer.h"

namespace fabscope {

/// Emits the events of one file as its lines come.
class JsonEvents {
 public:
  JsonEvents(std::string file, TextTracer& tracer);

  /// True if the line is an event, or meant as one. Throws InputError, naming the line, for a
  /// mistake in one.
  bool read(const LogLine& line, LogIndex& index);
  void finish(bool has_other_records);

  /// The file has had a whole event.
  [[nodiscard]] bool has_begun() const { return count_ != 0 || !ahead_.empty(); }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// What could hide a failure.
  [[nodiscard]] const std::vector<std::string>& unjudged() const { return unjudged_.sentences(); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool read_object(std::string_view text, bool is_closed, const LogLine& line, LogIndex& index);
  bool note_malformed(const LogLine& line);
  void emit_oldest();
  void emit(const JsonLine& line);
  void set_time(const JsonLine& line);
  [[nodiscard]] Seq cause_of(const JsonLine& line) const;
  void number(const JsonLine& line);
  ObjectId object_of(const JsonLine& line, Action action);
  ObjectId imply_ring(const JsonLine& line, std::optional<std::uint64_t> id);

  std::string file_;
  TextTracer& tracer_;
  JsonObjects objects_;
  /// Lines wait here, since a ring that no line declares starts where its consumer is first seen.
  std::deque<JsonLine> ahead_;
  /// The first line that is only like an event. It has no members if it is not valid JSON.
  std::optional<JsonLine> mistake_;
  bool mistake_is_cut_ = false;
  std::uint64_t count_ = 0;
  std::uint64_t last_seq_ = 0;
  /// From each of these of the file's numbers on, an event's own is so much more.
  std::map<std::uint64_t, std::uint64_t> seq_shifts_;
  Time start_;
  std::optional<Time> origin_;
  UnjudgedEvents unjudged_;
  std::vector<std::string> warnings_;
  bool warned_of_field_ = false;
};

}  // namespace fabscope
