#pragma once

// Which of the declared state transitions and opcodes runs have shown.

#include "core/scenario/registry.h"
#include "fuzz/campaign/reader.h"

namespace fabscope {

/// One state diagram or set of opcodes.
struct ReachGroup {
  std::string_view transport;
  std::string name;
  bool is_diagram = false;
  std::size_t declared_count = 0;
  std::vector<std::string> unreached;
};

class ModelCoverage final : public TraceObserver {
 public:
  explicit ModelCoverage(const Registry& registry) : registry_(registry) {}

  /// It may observe one run after another.
  void on_event(const Event& event, const State& state) override;

  /// For the transports that the runs used.
  [[nodiscard]] std::vector<ReachGroup> groups() const;
  /// Transitions between a diagram's states that it does not declare.
  [[nodiscard]] const std::set<std::string>& undeclared() const { return undeclared_; }

  /// What was shown, a line each, for `add_text` in another process.
  [[nodiscard]] std::string text() const;
  void add_text(std::string_view text);

 private:
  void note_state(const Transport& transport, const Event& event, ObjectType type);
  void note_message(const Event& event);

  const Registry& registry_;
  std::map<std::pair<ObjectId, const StateDiagram*>, std::string_view> states_;
  Fields fields_;
  std::set<std::string, std::less<>> shown_;
  std::set<std::string> undeclared_;
};

/// Runs the corpus of each target that simulates, in a child process. Adds a warning for each that
/// it could not run.
[[nodiscard]] std::vector<ReachGroup> reach_of(const Registry& registry,
                                               const CampaignReader& campaign,
                                               std::vector<std::string>& warnings);

}  // namespace fabscope
