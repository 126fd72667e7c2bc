#include "replay/import/json/unjudged_events.h"

#include <algorithm>

#include "core/base/text.h"
#include "replay/import/json/json_values.h"

namespace fabscope {
namespace {

std::string_view ring_problem(const JsonLine& line, Action action, const RingState* ring) {
  if (ring == nullptr || (action == Action::produced && ring->slots == 0))
    return R"(has no "slots", so an overrun cannot be seen; give them on the first line that names it)";
  const std::uint64_t to = number_in(value_in(line, "to")).value_or(ring->producer);
  if (action == Action::produced && ring->distance(ring->producer, to) != 0 &&
      ring->distance(ring->consumer, to) == 0 && ring->modulus == ring->slots)
    return "is full, which its indices do not tell from empty; log counters that wrap later";
  return {};
}

/// Why the rules for the event's kind pass over it, or nothing.
std::string_view object_problem(const JsonLine& line, Action action, ObjectId object,
                                const State& state) {
  using enum Action;
  if (object != ObjectId::none && state.is_dead(object)) return {};
  if (action == produced || action == consumed)
    return ring_problem(line, action, state.find<RingState>(object));
  if ((action == dma_read || action == dma_write) && state.find<MappingState>(object) == nullptr)
    return "was never mapped in this file, so its DMA is not judged";
  if ((action == read || action == written || action == freed) &&
      state.find<BlockState>(object) == nullptr)
    return "was never allocated in this file, so its use is not judged";
  if (action_table[raw(action)].kind == Kind::lock && state.find<LockState>(object) == nullptr)
    return R"(was not made as a lock, so it is not judged; give it "type": "lock")";
  if (action == entered && state.find<CallbackState>(object) == nullptr)
    return "was never registered in this file, so its calls are not judged";
  return {};
}

/// An access takes a default for a value that it lacks, and keeps any other key as the user's own.
struct UsualSlips {
  std::string_view key;
  std::string_view other_names;  ///< Separated by spaces.
  std::string_view cause;
};

constexpr auto usual_slips = std::to_array<UsualSlips>({
    {"address", "addr adress iova dma_addr",
     R"(is not judged; if it is the address, call it "address")"},
    {"size", "len length nbytes sz", R"(is not judged; if it is the size, call it "size")"},
    {"offset", "off offs ofs", R"(is not judged; if it is the offset, call it "offset")"},
    {"direction", "dir", R"(is not judged; if it is the direction, call it "direction")"},
});

const JsonLine::Member* slip_in(const JsonLine& line, const UsualSlips& slips) {
  if (value_in(line, slips.key) != nullptr) return nullptr;
  const auto same_letter = [](char one, char other) { return (one | ' ') == (other | ' '); };
  for (const auto* members : {&line.fields, &line.members})
    for (const JsonLine::Member& member : *members)
      if (std::ranges::is_permutation(member.name, slips.key, same_letter) ||
          (slips.other_names.contains(member.name) &&
           std::ranges::count(split(slips.other_names, ' '), member.name) != 0))
        return &member;
  return nullptr;
}

}  // namespace

void UnjudgedEvents::see(const JsonLine& line, Action action, ObjectId object, const State& state) {
  if (const std::string_view cause = object_problem(line, action, object, state); !cause.empty())
    tell(line, cause, fmt::format("'{}'", line.text("object").value_or("")));
  const Kind kind = action_table[raw(action)].kind;
  if ((kind != Kind::mapping && kind != Kind::memory) || action == Action::freed) return;
  for (const UsualSlips& slips : usual_slips) {
    // Mappings go by address and direction, and blocks by offset.
    const bool applies = slips.key == "size" || (slips.key == "offset") == (kind == Kind::memory);
    if (const JsonLine::Member* member = applies ? slip_in(line, slips) : nullptr)
      tell(line, slips.cause, fmt::format("\"{}\"", member->name));
  }
}

void UnjudgedEvents::note_gap(const JsonLine& line, std::uint64_t seq) {
  tell(line, "events are missing or out of order, so findings may be false or missing",
       fmt::format("before seq {},", seq));
}

void UnjudgedEvents::note_malformed(const JsonLine& line) {
  tell(line, line.why_malformed, "this event is not valid JSON;");
}

void UnjudgedEvents::tell(const JsonLine& line, std::string_view cause, std::string_view subject) {
  if (causes_.insert(cause).second)
    sentences_.push_back(fmt::format("line {}: {} {}", line.line_number, subject, cause));
}

}  // namespace fabscope
