// Says where in a hosted program a finding arose.

#include <fmt/ranges.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <ranges>
#include <set>

#include "core/base/lookup.h"
#include "core/rules/general/program_events.h"
#include "core/rules/general/rules.h"

namespace fabscope {
namespace {

constexpr Rule used_in_flight{
    .name = "program.used-in-flight",
    .severity = Severity::error,
    .summary = "A program uses the destination of a transfer that has not ended",
    .explanation =
        "The bytes are undefined until the transfer's completion has been polled, or a fence has "
        "been waited for. 'fabscope host --explore' holds a transfer back, and protects the pages "
        "that it is going to write."};

constexpr std::array stack_fields{text_field("program.stack", 0, 0, BitField::Text::none)};

std::string_view decode_stack(ByteView bytes, Fields& fields) {
  fields.push_back({stack_fields[0].name, Format::text, 0, std::string(as_text(bytes))});
  return {};
}

class ProgramRules final : public Judge {
 public:
  explicit ProgramRules(const Court& court) : Judge(court) {
    on(Action::changed, &ProgramRules::note_stack);
    on(Action::called, &ProgramRules::note_use);
    on(Action::destroyed, [this](const Event& event) { last_uses_.erase(event.object); });
    on({Action::returned, Action::waiting}, &ProgramRules::note_pause);
    on(Action::resumed, &ProgramRules::note_running);
    on(Interest(Action::dropped).named(program_trace::used_in_flight), &ProgramRules::check_use);
  }

  void annotate(Finding& finding) const override {
    std::vector<const std::string*> told;
    const auto add = [&](std::string_view deed, const Call& call) {
      if (call.stack == nullptr || std::ranges::count(told, call.stack) != 0) return;
      told.push_back(call.stack);
      finding.message +=
          fmt::format("{}{} by {}: {}", finding_break, deed, state_.name(call.thread), *call.stack);
    };
    if (finding.rule == used_in_flight.name) return;
    if (finding.seq >= running_from_ && finding.seq <= running_until_)
      add("called", entry_or(calls_, running_));
    for (const ObjectId id : finding.objects) add("waited", entry_or(calls_, id));
    for (const ObjectId id : finding.objects)
      if (told.empty()) add("last used", entry_or(last_uses_, id));
  }

 private:
  struct Call {
    ObjectId thread = ObjectId::none;
    const std::string* stack = nullptr;
  };

  void note_stack(const Event& event) {
    if (event.layout != program_trace::stack_layout) return;
    auto known = stacks_.find(as_text(event.bytes));
    if (known == stacks_.end()) known = stacks_.emplace(as_text(event.bytes)).first;
    calls_[event.object] = {event.object, &*known};
    note_running(event);
  }

  void note_running(const Event& event) {
    running_ = event.thread;
    running_from_ = event.seq;
    running_until_ = Seq{UINT64_MAX};
  }

  void note_pause(const Event& event) {
    if (event.thread == running_) running_until_ = event.seq;
  }

  void note_use(const Event& event) {
    // A call about a whole device has little to do with what that does later.
    const Object* object = state_.find(event.object);
    if (object == nullptr || object->type == ObjectType::device) return;
    if (const Call* call = entry_or_null(calls_, event.thread)) last_uses_[event.object] = *call;
  }

  void check_use(const Event& event) const {
    const auto use = event.as<program_trace::UseInFlight>();
    const std::string* stack = entry_or(calls_, event.thread).stack;
    report(used_in_flight, event,
           "{0} uses {1:#x}, which a transfer has yet to write; wait for its completion or a fence "
           "first{2}used by {0}: {3}{2}posted by {4}: {5}",
           state_.name(event.thread), *use.address, finding_break, stack == nullptr ? "" : *stack,
           state_.name(use.poster), as_text(event.bytes));
  }

  std::set<std::string, std::less<>> stacks_;
  boost::unordered_flat_map<ObjectId, Call> calls_;      ///< The latest of each thread.
  boost::unordered_flat_map<ObjectId, Call> last_uses_;  ///< The latest about each object.
  ObjectId running_ = ObjectId::none;
  Seq running_from_ = Seq::none;
  Seq running_until_ = Seq::none;
};

}  // namespace

std::string program_trace::place_in(std::string_view stack, std::size_t depth) {
  std::vector<std::string_view> lines;
  std::string_view first;
  for (const auto part : std::views::split(stack, frame_separator)) {
    std::string_view place(part);
    if (const std::size_t open = place.rfind(" ("); open != std::string_view::npos)
      place = place.substr(open + 2, place.size() - open - 3);
    if (place.contains(':') && lines.size() < depth) lines.push_back(place);
    if (first.empty()) first = place;
  }
  return lines.empty() ? std::string(first) : fmt::to_string(fmt::join(lines, frame_separator));
}

Layout program_trace::layout() {
  return {stack_layout, "Where in a hosted program a call comes from", decode_stack,
          single_header<stack_fields>, "program.stack"};
}

RuleSet program_rules() {
  return {{&used_in_flight}, make_judge<ProgramRules>, program_trace::transport};
}

}  // namespace fabscope
