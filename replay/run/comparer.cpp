#include "replay/run/comparer.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/trace/describe.h"

namespace fabscope {
namespace {

/// All that can tell two events of one type apart, as names and texts.
std::vector<std::pair<std::string_view, std::string>> particulars(const Event& event,
                                                                  const State& state,
                                                                  Layouts layouts) {
  const auto object = [&](ObjectId id) { return fmt::format("{} (#{})", state.name(id), raw(id)); };
  std::vector<std::pair<std::string_view, std::string>> list{
      {"time", format_time(event.time)},
      {"object", object(event.object)},
      {"thread", object(event.thread)},
      {"actor", object(event.actor)},
      {"cause", std::to_string(raw(event.cause))}};
  for (const Field& field : fields_of(event, state, layouts))
    list.emplace_back(field.name, value_text(field));
  list.emplace_back("the checksum of its bytes", fmt::format("{:#x}", crc32(event.bytes)));
  return list;
}

}  // namespace

bool are_of_one_type(const Event& left, const Event& right) {
  return left.action == right.action && left.name == right.name &&
         left.transport == right.transport && left.layout == right.layout &&
         std::ranges::equal(left.shape, right.shape, {}, &FieldSpec::name, &FieldSpec::name);
}

bool are_alike(const Event& first, const Event& second, bool ignores_time) {
  return are_of_one_type(first, second) && (ignores_time || first.time == second.time) &&
         first.cause == second.cause && first.object == second.object &&
         first.thread == second.thread && first.actor == second.actor &&
         first.values == second.values && as_text(first.bytes) == as_text(second.bytes);
}

const Event* Comparer::next_recorded() {
  const Seq seq{++read_count_};
  if (!batch_ || seq == batch_->next_seq()) {
    batch_ = capture_.batch_in_turn(seq);
    if (!batch_) return nullptr;
    const auto digest_batch = [this, batch = batch_] {
      for (const Event& event : batch->events()) digest_.add(event);
    };
    if (batch_->events().size() < full_batch_events) {
      digester_.wait();
      digest_batch();
    } else {
      digester_.start(digest_batch);
    }
  }
  return &batch_->at(seq);
}

std::string Comparer::digest() {
  digester_.wait();
  return digest_.text();
}

void Comparer::on_event(const Event& event, const State& state) {
  if (done_) return;
  const Event* recorded = next_recorded();
  if (recorded != nullptr && are_alike(*recorded, event, false)) return;
  done_ = true;
  if (recorded != nullptr || capture_.condition() == CaptureReader::Condition::whole)
    differ(recorded, &event, state);
}

void Comparer::finish() {
  if (std::exchange(done_, true)) return;
  if (const Event* recorded = next_recorded())
    differ(recorded, nullptr, capture_.state_at(recorded->seq));
}

void Comparer::differ(const Event* recorded, const Event* replayed, const State& state) {
  const auto line = [&](const Event* event) {
    return event == nullptr ? "(the run has ended)" : describe(*event, state, layouts_);
  };
  const Event& known = recorded == nullptr ? *replayed : *recorded;
  Difference difference{
      fmt::format("diverges at {} {}{}{}", name_of(known.kind()), name_of(known.action),
                  known.name.empty() ? "" : " ", known.name),
      {fmt::format("first difference at event {}", raw(known.seq)), "recorded: " + line(recorded),
       "replayed: " + line(replayed)}};
  if (recorded != nullptr && replayed != nullptr && are_of_one_type(*recorded, *replayed)) {
    const auto before = particulars(*recorded, state, layouts_);
    const auto after = particulars(*replayed, state, layouts_);
    if (const auto [was, is] = std::ranges::mismatch(before, after);
        was != before.end() && is != after.end()) {
      difference.summary += fmt::format(", in {}", was->first);
      difference.details.push_back(
          fmt::format("{} was {}, and is now {}", was->first, was->second, is->second));
    }
  }
  difference_ = std::move(difference);
}

}  // namespace fabscope
