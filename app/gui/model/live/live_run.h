#pragma once

#include "fuzz/explore/exploration.h"
#include "replay/run/record.h"
#include "replay/run/recorded_choices.h"

namespace fabscope::gui {

/// A place at which a run could have gone another way.
struct ChoicePoint {
  std::uint64_t index = 0;  ///< Among all questions put to the choice source, from 0.
  Seq after = Seq::none;
  std::vector<std::string> options;
  std::size_t taken = 0;
};

/// A scenario that runs in the window, and is recorded into a temporary capture as it goes.
class LiveRun final : ChoiceSource {
 public:
  /// Given an `earlier` capture, it follows that one's choices until `leave_record`, and after
  /// that those of the configuration's seed. Throws InputError.
  LiveRun(const Registry& registry, const RunConfig& config,
          const std::filesystem::path& earlier = {});
  /// The schedule that an ended search has chosen. The search's verdict stands for its own.
  LiveRun(const Registry& registry, const RunConfig& config, Explorer& search);

  [[nodiscard]] std::filesystem::path capture() const { return folder_.path() / "live.fabcap"; }
  [[nodiscard]] const Run& run() const { return *run_; }
  /// With the seed that makes its choices, which a capture names only if that repeats the run.
  [[nodiscard]] const RunConfig& config() const { return config_; }
  /// Whether someone has had a hand in it, so that no schedule of its scenario need give it.
  [[nodiscard]] bool is_by_hand() const { return !search_ && !repeating_seed_; }
  [[nodiscard]] Seq head() const { return run_->state().seq(); }
  /// Whether no step has been taken since the one that gave this event.
  [[nodiscard]] bool stands_at(Seq seq) const { return seq > before_step_ || seq == head(); }

  /// Takes steps until there is that event, the run has ended, or a few milliseconds have passed.
  /// Returns true in the last case.
  bool advance_towards(Seq seq);
  void step();
  /// Makes all so far readable in the capture.
  void commit();
  /// Runs a statement at once, as far as it gets without waiting. Throws InputError.
  void inject(std::string_view statement);

  void leave_record() { record_.reset(); }
  /// Leaves the record at that point, by that option.
  void turn_at(std::uint64_t index, std::size_t option) { turn_ = {index, option}; }
  /// Told of each while the record is followed.
  std::function<void(ChoicePoint)> on_choice_point;

 private:
  struct Record {
    explicit Record(const std::filesystem::path& path) : reader(path) {}
    CaptureReader reader;
    RecordedChoices choices{reader};
  };

  LiveRun(const Registry& registry, RunConfig config, const std::filesystem::path& earlier,
          std::unique_ptr<ChoiceSource> own, std::optional<Exploration> search);

  [[nodiscard]] Verdict verdict() const;
  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;
  /// The option to take instead of the record's, if this is the place.
  std::optional<std::size_t> take_turn();

  TemporaryFolder folder_;
  RunConfig config_;
  std::optional<Exploration> search_;
  std::optional<std::uint64_t> repeating_seed_;  ///< With which a plain `run` gives these events.
  std::unique_ptr<ChoiceSource> own_;
  std::shared_ptr<Record> record_;
  std::optional<std::pair<std::uint64_t, std::size_t>> turn_;
  std::uint64_t question_count_ = 0;
  std::string favoured_;  ///< The label of a step that is taken whenever it can be.
  CaptureWriter writer_;
  Counts counts_;
  CountingObserver counter_;
  std::unique_ptr<Run> run_;
  Seq before_step_ = Seq::none;
};

}  // namespace fabscope::gui
