#pragma once

#include "core/run/run.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

/// The choices of a capture. Where the run has changed, it follows them as far as they still apply,
/// and otherwise takes the oldest step and fires no fault.
class RecordedChoices final : public ChoiceSource {
 public:
  explicit RecordedChoices(CaptureReader& capture) : capture_(&capture) {}
  explicit RecordedChoices(std::span<const Choice> choices) { take(choices); }

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

  /// Injects the operations that are due, then takes a step. Returns false once the run has ended.
  bool step(Run& run);

 private:
  /// How many recorded steps may be passed over to find one that applies.
  static constexpr std::size_t lookahead = 16;

  void load(bool up_to_injection = false);
  void take(std::span<const Choice> choices);

  CaptureReader* capture_ = nullptr;
  Seq next_seq_{1};
  std::deque<Choice> steps_;
  std::deque<Choice> injections_;
  std::map<std::pair<std::string, std::uint64_t>, std::uint32_t> faults_;
};

}  // namespace fabscope
