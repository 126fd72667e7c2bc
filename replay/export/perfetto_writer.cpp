// Calls, callbacks and waits are slices, rings are counters, and all else is an instant.

#include <boost/unordered/unordered_flat_set.hpp>
#include <map>

#include "replay/export/event_writer.h"
#include "replay/export/field_reader.h"
#include "replay/export/field_text.h"

namespace fabscope {
namespace {

class PerfettoWriter final : public TextWriter {
 public:
  PerfettoWriter(std::ostream& out, Layouts layouts) : TextWriter(out), fields_(layouts) {}

  void begin(std::span<const Finding> /*findings*/) override {
    text_.add(R"({"displayTimeUnit":"ns","traceEvents":[)");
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
    read_arguments(exported);
    if (ends) {
      start('E', slices->second.back().track, event.time);
      text_.add(R"("args":{"end":{)");
      fields_.add_json_members(text_);
      text_.add("}}}");
      slices->second.pop_back();
    }
    if (!exported.wanted) return;
    ++event_count_;
    end_ = std::max(end_, event.time);
    const Track track =
        track_of(event.thread == ObjectId::none ? event.object : event.thread, exported.state);
    const bool begins = depth != 0 && thread->frames.back().seq == event.seq;
    if (begins) open_[event.thread].push_back({track, depth});
    if (!ends) add_event(event, track, begins);
    if (const auto* ring = exported.state.find<RingState>(event.object);
        ring != nullptr && event.kind() == Kind::ring) {
      start('C', track_of(event.object, exported.state, false), event.time);
      text_.add(R"("name":)");
      add_json_string(text_, first_arguments_[1].text);
      text_.add(R"(,"args":{"used":)", ring->used(), "}}");
    }
    for (const Finding& finding : exported.findings) {
      start('i', track, event.time);
      text_.add(R"("s":"p","cat":"finding","name":)", json_string(finding.rule),
                R"(,"args":{"seq":)", raw(finding.seq), R"(,"severity":")",
                name_of(finding.severity), R"(","blame":)", json_string(finding.blame),
                R"(,"message":)", json_string(finding.message), "}}");
    }
    if (text_.is_full()) flush();
  }

  std::uint64_t finish() override {
    for (const auto& [thread, slices] : open_)
      for (const Slice& slice : slices) {
        start('E', slice.track, end_);
        text_.add(R"("args":{"unfinished":true}})");
      }
    text_.add("\n]}\n");
    flush();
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

  void read_arguments(const ExportedEvent& exported) {
    auto& [seq, object, actor, cause] = first_arguments_;
    seq.number = raw(exported.event.seq);
    object.text = exported.state.path(exported.event.object);
    actor.text = exported.state.name(exported.event.actor);
    cause.number = raw(exported.event.cause);
    fields_.read(exported.event, exported.state, first_arguments_);
  }

  void add_event(const Event& event, Track track, bool begins) {
    start(begins ? 'B' : 'i', track, event.time);
    text_.add(begins ? "" : R"("s":"t",)", R"("cat":")", name_of(event.kind()), R"(","name":)");
    title_.clear();
    if (!begins || event.kind() != Kind::call) title_.add(name_of(event.action), ' ');
    title_.add(event.name);
    add_json_string(text_, title_.text());
    text_.add(R"(,"args":{)");
    fields_.add_json_members(text_);
    text_.add("}}");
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
      start('M', track, {});
      text_.add(R"("name":")", key, R"(","args":{"name":)", json_string(text), "}}");
    };
    if (processes_.insert(node).second) name("process_name", state.name(node));
    if (has_thread && threads_.insert(id).second) name("thread_name", state.path(id));
    return track;
  }

  /// The caller adds the rest of the object, and closes it.
  void start(char phase, Track track, Time time) {
    const std::int64_t ns = std::abs(time.count());
    const auto digit = [&](std::int64_t unit) { return static_cast<char>('0' + ns / unit % 10); };
    text_.add(std::exchange(separator_, ",\n"), R"({"ph":")", phase, R"(","pid":)", track.process,
              R"(,"tid":)", track.thread, time.count() < 0 ? R"(,"ts":-)" : R"(,"ts":)", ns / 1000,
              '.', digit(100), digit(10), digit(1), ',');
  }

  FieldReader fields_;
  std::array<Field, 4> first_arguments_{
      {{"seq"}, {"object", Format::text}, {"actor", Format::text}, {"cause"}}};
  TextBuffer title_;
  std::string_view separator_ = "\n";
  std::map<ObjectId, std::vector<Slice>> open_;
  boost::unordered_flat_set<ObjectId> processes_;
  boost::unordered_flat_set<ObjectId> threads_;
  std::uint64_t event_count_ = 0;
  Time end_{};
};

}  // namespace

std::unique_ptr<EventWriter> perfetto_writer(std::ostream& out, Layouts layouts) {
  return std::make_unique<PerfettoWriter>(out, layouts);
}

}  // namespace fabscope
