#include "replay/run/recorded_choices.h"

namespace fabscope {

void RecordedChoices::load(bool up_to_injection) {
  while (capture_ != nullptr &&
         (steps_.size() < lookahead || (up_to_injection && injections_.empty()))) {
    const auto batch = capture_->batch_in_turn(next_seq_);
    if (!batch) return;
    next_seq_ = batch->next_seq();
    take(batch->choices());
  }
}

void RecordedChoices::take(std::span<const Choice> choices) {
  for (const Choice& choice : choices) {
    if (choice.type == Choice::Type::fault)
      faults_[{choice.what, choice.ordinal}] = choice.detail;
    else
      (choice.type == Choice::Type::step ? steps_ : injections_).push_back(choice);
  }
}

std::size_t RecordedChoices::pick_step(std::span<const std::string_view> labels) {
  load();
  for (std::size_t ahead = 0; ahead < std::min(lookahead, steps_.size()); ++ahead) {
    std::uint64_t namesakes = 0;
    for (std::size_t index = 0; index < labels.size(); ++index) {
      if (labels[index] != steps_[ahead].what || namesakes++ != steps_[ahead].ordinal) continue;
      for (std::size_t count = 0; count <= ahead; ++count) steps_.pop_front();
      return index;
    }
  }
  if (!steps_.empty()) steps_.pop_front();
  return 0;
}

std::optional<std::uint32_t> RecordedChoices::fire(const FaultChance& chance) {
  load();
  const auto entry = faults_.extract({Choice::of(chance, 0).what, chance.ordinal});
  return entry.empty() ? std::nullopt : std::optional(entry.mapped());
}

bool RecordedChoices::step(Run& run) {
  while (!run.ended()) {
    // A hosted run must not go past a call just because its batch has not been read.
    load(run.hosts_programs());
    if (injections_.empty() || !run.is_due(injections_.front())) break;
    run.inject(injections_.front().what);
    injections_.pop_front();
  }
  return run.step();
}

}  // namespace fabscope
