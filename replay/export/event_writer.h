#pragma once

#include <ostream>

#include "core/rules/judge.h"
#include "core/trace/layout.h"
#include "replay/export/text_buffer.h"

namespace fabscope {

/// An event on its way out, with the state after it and the findings about it.
struct ExportedEvent {
  const Event& event;
  const State& state;
  std::span<const Finding> findings;
  bool wanted = true;
};

/// Writes one format. It sees the whole trace twice, also the events that are not wanted.
class EventWriter : public Immovable {
 public:
  /// The first pass, before the findings are known, with the wanted events only.
  virtual void survey(const Event& /*event*/, const State& /*state*/) {}
  virtual void begin(std::span<const Finding> /*findings*/) {}
  virtual void add(const ExportedEvent& exported) = 0;
  /// Returns how many events it wrote.
  virtual std::uint64_t finish() = 0;
};

/// One that writes text, a buffer at a time.
class TextWriter : public EventWriter {
 protected:
  explicit TextWriter(std::ostream& out) : out_(out) {}

  void flush() {
    out_ << text_.text();
    text_.clear();
  }

  TextBuffer text_;

 private:
  std::ostream& out_;
};

/// A row for each event, and a column for each field that any of them has.
std::unique_ptr<EventWriter> csv_writer(std::ostream& out, Layouts layouts);
/// Perfetto's and Chrome's trace JSON: a process for each node, and a track for each thread.
std::unique_ptr<EventWriter> perfetto_writer(std::ostream& out, Layouts layouts);

}  // namespace fabscope
