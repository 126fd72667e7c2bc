// Calls, callbacks and waits are slices, rings are counters, and all else is an instant.

#include <map>
#include <set>

#include "core/trace/describe.h"
#include "replay/export/event_writer.h"
#include "replay/export/field_text.h"

namespace fabscope {
namespace {

class PerfettoWriter final : public EventWriter {
 public:
  PerfettoWriter(std::ostream& out, Layouts layouts) : out_(out), layouts_(layouts) {}

  void begin(std::span<const Finding> /*findings*/) override {
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
  }

  void add(const ExportedEvent& exported) override {
    const Event& event = exported.event;
    const auto* thread = exported.state.find<ThreadState>(event.thread);
    const std::size_t depth = thread == nullptr ? 0 : thread->frames.size();
    // A slice lasts as long as its frame, whether or not the event that ends it is wanted.
    const auto slices = open_.find(event.thread);
    const bool ends =
        slices != open_.end() && !slices->second.empty() && slices->second.back().depth > depth;
    if (!exported.wanted && !ends) return;
    const std::string arguments = arguments_of(exported);
    if (ends) {
      write("E", slices->second.back().track, event.time,
            fmt::format(R"("args":{{"end":{}}})", arguments));
      slices->second.pop_back();
    }
    if (!exported.wanted) return;
    ++event_count_;
    end_ = std::max(end_, event.time);
    const Track track =
        track_of(event.thread == ObjectId::none ? event.object : event.thread, exported.state);
    const bool begins = depth != 0 && thread->frames.back().seq == event.seq;
    if (begins) open_[event.thread].push_back({track, depth});
    if (!ends)
      write(begins ? "B" : "i", track, event.time,
            fmt::format(R"({}"cat":"{}","name":{},"args":{})", begins ? "" : R"("s":"t",)",
                        name_of(event.kind()),
                        json_string(begins && event.kind() == Kind::call
                                        ? std::string(event.name)
                                        : fmt::format("{} {}", name_of(event.action), event.name)),
                        arguments));
    if (const auto* ring = exported.state.find<RingState>(event.object);
        ring != nullptr && event.kind() == Kind::ring)
      write("C", track_of(event.object, exported.state, false), event.time,
            fmt::format(R"("name":{},"args":{{"used":{}}})",
                        json_string(exported.state.path(event.object)), ring->used()));
    for (const Finding& finding : exported.findings)
      write(
          "i", track, event.time,
          fmt::format(
              R"("s":"p","cat":"finding","name":{},"args":{{"seq":{},"severity":"{}","blame":{},"message":{}}})",
              json_string(finding.rule), raw(finding.seq), name_of(finding.severity),
              json_string(finding.blame), json_string(finding.message)));
  }

  std::uint64_t finish() override {
    for (const auto& [thread, slices] : open_)
      for (const Slice& slice : slices)
        write("E", slice.track, end_, R"("args":{"unfinished":true})");
    out_ << "\n]}\n";
    return event_count_;
  }

 private:
  /// Numbers from 1, since 0 is the idle task to Perfetto.
  struct Track {
    std::uint64_t process;
    std::uint64_t thread;
  };
  struct Slice {
    Track track;
    std::size_t depth;
  };

  [[nodiscard]] std::string arguments_of(const ExportedEvent& exported) const {
    const Event& event = exported.event;
    Fields fields{{"seq", Format::decimal, raw(event.seq)},
                  {"object", Format::text, 0, exported.state.path(event.object)},
                  {"actor", Format::text, 0, exported.state.name(event.actor)},
                  {"cause", Format::decimal, raw(event.cause)}};
    std::ranges::move(fields_of(event, exported.state, layouts_), std::back_inserter(fields));
    return '{' + json_members(fields) + '}';
  }

  /// Names the track when it is first used.
  Track track_of(ObjectId id, const State& state, bool has_thread = true) {
    constexpr std::size_t max_depth = 32;
    ObjectId node = id;
    for (std::size_t depth = 0; depth < max_depth; ++depth) {
      const Object* object = state.find(node);
      const Object* parent = object == nullptr ? nullptr : state.find(object->parent);
      if (parent == nullptr || parent->type == ObjectType::machine) break;
      node = parent->id;
    }
    const Track track{raw(node) + 1, raw(id) + 1};
    const auto name = [&](std::string_view key, const std::string& text) {
      write("M", track, {},
            fmt::format(R"("name":"{}","args":{{"name":{}}})", key, json_string(text)));
    };
    if (processes_.insert(node).second) name("process_name", state.name(node));
    if (has_thread && threads_.insert(id).second) name("thread_name", state.path(id));
    return track;
  }

  void write(std::string_view phase, Track track, Time time, std::string_view rest) {
    constexpr std::int64_t microsecond = 1000;
    out_ << fmt::format(R"({}{{"ph":"{}","pid":{},"tid":{},"ts":{}{}.{:03},{}}})",
                        std::exchange(separator_, ",\n"), phase, track.process, track.thread,
                        time.count() < 0 ? "-" : "", std::abs(time.count() / microsecond),
                        std::abs(time.count() % microsecond), rest);
  }

  std::ostream& out_;
  Layouts layouts_;
  std::string_view separator_ = "\n";
  std::map<ObjectId, std::vector<Slice>> open_;
  std::set<ObjectId> processes_;
  std::set<ObjectId> threads_;
  std::uint64_t event_count_ = 0;
  Time end_{};
};

}  // namespace

std::unique_ptr<EventWriter> perfetto_writer(std::ostream& out, Layouts layouts) {
  return std::make_unique<PerfettoWriter>(out, layouts);
}

}  // namespace fabscope
