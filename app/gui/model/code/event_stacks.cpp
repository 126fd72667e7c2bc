#include "app/gui/model/code/event_stacks.h"

#include <algorithm>
#include <ranges>

#include "app/host/driver/events.h"
#include "core/rules/general/program_events.h"

namespace fabscope::gui {
namespace {

bool announces_call(const Event& event) {
  return event.layout == program_trace::stack_layout && event.action == Action::changed;
}

std::string_view stack_in(const Event& event) {
  return announces_call(event) ? as_text(event.bytes) : driver::Note::of(event).stack;
}

ObjectId runner_of(const Event& event) {
  return announces_call(event) ? event.object : event.thread;
}

/// The latest event up to that one which has a stack, on the thread if one is given.
const Event* latest_with_stack(const History& history, Seq seq, ObjectId thread) {
  for (const Event* event : std::views::reverse(history.events()))
    if (event->seq <= seq && (thread == ObjectId::none || runner_of(*event) == thread) &&
        !stack_in(*event).empty())
      return event;
  return nullptr;
}

/// The event itself if it has a stack, or else the hosted call that it is part of.
const Event* carrier_of(const History& history, const Event& event) {
  if (!stack_in(event).empty()) return &event;
  if (event.thread == ObjectId::none) return nullptr;
  const Event* latest = latest_with_stack(history, event.seq, event.thread);
  return latest != nullptr && announces_call(*latest) ? latest : nullptr;
}

/// The innermost call of a driver's that the current thread is in. A callback hides those below it.
const Event* open_call_of(const Document& document) {
  const auto* thread = document.state().find<ThreadState>(document.event().thread);
  if (thread == nullptr) return nullptr;
  for (const ThreadState::Frame& frame : std::views::reverse(thread->frames)) {
    const Event* call = document.history().find(frame.seq);
    if (call != nullptr && !stack_in(*call).empty()) return call;
    if (frame.action == Action::entered) break;
  }
  return nullptr;
}

std::optional<ShownStack> stack_of_event(const Document& document) {
  constexpr int max_causes = 64;
  const History& history = document.history();
  const auto shown = [&](std::string_view deed, const Event& carrier, Seq earlier) {
    return ShownStack{fmt::format("{} {}", deed, history.name(runner_of(carrier))),
                      frames_in(stack_in(carrier)), earlier};
  };
  const Event& event = document.event();
  for (const Event* carrier : {carrier_of(history, event), open_call_of(document)})
    if (carrier != nullptr) return shown("reached by", *carrier, Seq::none);
  const Event* own = event.thread == ObjectId::none
                         ? nullptr
                         : latest_with_stack(history, event.seq, event.thread);
  if (own != nullptr) return shown("last reached by", *own, own->seq);
  const Event* cause = history.find(event.cause);
  for (int count = 0; cause != nullptr && count < max_causes; ++count) {
    if (const Event* carrier = carrier_of(history, *cause))
      return shown("caused by", *carrier, carrier->seq);
    cause = history.find(cause->cause);
  }
  const Event* latest = latest_with_stack(history, event.seq, ObjectId::none);
  if (latest == nullptr) return std::nullopt;
  return shown("last reached by", *latest, latest->seq);
}

/// Of the first error, or without one of what else failed the run.
bool is_at_failure(const Document& document) {
  const std::span<const Finding> findings = document.source().findings();
  const auto error = std::ranges::find(findings, Severity::error, &Finding::severity);
  if (error != findings.end()) return error->seq == document.cursor();
  return document.is_at_telling_event() ||
         std::ranges::count(document.source().metadata().reasons.unmet, document.cursor(),
                            &Unmet::seq) != 0;
}

/// The calls that a search of hosted programs has put out of their usual order.
std::vector<ShownStack> racing_calls(const Document& document) {
  std::vector<ShownStack> all;
  for (const std::string& line : document.source().metadata().reasons.examined) {
    std::vector<SourceStack> calls = calls_in_cause(line);
    // Of three, the first only holds up the last, which is what loses the race.
    if (calls.size() > 2) std::ranges::rotate(calls, calls.begin() + 1);
    for (auto& [call, node, frames] : calls)
      all.push_back({fmt::format("{} on {}", call, node), std::move(frames)});
  }
  return all.empty() || is_at_failure(document) ? all : std::vector<ShownStack>();
}

std::vector<ShownStack> stacks_of_failure(const Document& document) {
  constexpr std::size_t max_count = 16;
  std::vector<ShownStack> stacks;
  for (const Finding& finding : document.findings_here())
    for (auto& [deed, thread, frames] : stacks_in(finding.message))
      if (ShownStack stack{fmt::format("{} by {}", deed, thread), std::move(frames)};
          stacks.size() < max_count && std::ranges::count(stacks, stack) == 0)
        stacks.push_back(std::move(stack));
  const std::vector<ShownStack> calls = racing_calls(document);
  stacks.insert(stacks.size() < 2 && calls.size() > 1 ? stacks.begin() : stacks.end(),
                calls.begin(), calls.end());
  stacks.resize(std::min(stacks.size(), max_count));
  return stacks;
}

}  // namespace

std::vector<ShownStack> stacks_at(const Document& document) {
  std::vector<ShownStack> stacks = stacks_of_failure(document);
  if (!stacks.empty()) return stacks;
  if (std::optional<ShownStack> stack = stack_of_event(document))
    stacks.push_back(std::move(*stack));
  return stacks;
}

bool has_code(const Document& document) {
  return latest_with_stack(document.history(), never, ObjectId::none) != nullptr;
}

bool has_two_sides(const Document& document) {
  // Where memory came from is no other side.
  return std::ranges::count_if(stacks_of_failure(document), [](const ShownStack& stack) {
           return !stack.title.starts_with("allocated ");
         }) > 1;
}

SourceClues clues_of(const Document& document) {
  const Metadata& metadata = document.source().metadata();
  std::error_code ignored;
  const std::filesystem::path neighbour =
      metadata.module_path.empty() ? document.file() : metadata.module_path;
  return {stamps_in(metadata.source_stamps), absolute(neighbour, ignored).parent_path()};
}

}  // namespace fabscope::gui
