#pragma once

#include <set>

#include "core/base/input_error.h"
#include "replay/run/symptom.h"
#include "replay/store/metadata.h"

namespace fabscope {

using Failure = Symptom;

/// A run of the machine that an input stands for.
struct FuzzStory {
  RunConfig config;
  std::unique_ptr<ChoiceSource> choices;
};

/// What a fuzzer's bytes are fed to. Any bytes are a valid input.
class Target : public Immovable {
 public:
  struct Result {
    std::optional<Failure> failure;
    std::set<std::size_t> unreached_lines;  ///< Of each `expect reached` that did not hold.
    std::uint64_t event_count = 0;
    std::set<std::string> untried;          ///< What was asked for and did not come into play.
    std::vector<std::string> unexamined;    ///< What this run leaves open, whatever others show.
    std::vector<Failure> further_failures;  ///< Which `failure` must not hide.
  };

  explicit Target(std::string name) : name_(std::move(name)) {}

  /// Fit for a file name.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The observer sees the events of the run, if it has any.
  [[nodiscard]] virtual Result run(ByteView input, TraceObserver& observer) const = 0;

  [[nodiscard]] virtual std::vector<Bytes> starting_inputs() const { return {}; }
  [[nodiscard]] virtual std::vector<Bytes> dictionary() const { return {}; }
  [[nodiscard]] virtual std::size_t max_input_size() const { return 2048; }

  /// Whether it reports each failure of a run, and goes on from inputs that fail.
  [[nodiscard]] virtual bool goes_past_failures() const { return false; }
  /// The input that comes nearest to a user's scenario. Throws InputError.
  [[nodiscard]] virtual Bytes input_like(const RunConfig& config) const {
    throw InputError("{}: the target {} cannot start from a scenario", config.name, name_);
  }

  /// Whether its inputs are runs of the machine. Only then do the functions below apply.
  [[nodiscard]] virtual bool simulates() const { return false; }
  /// A new input that owes nothing to earlier ones.
  [[nodiscard]] virtual Bytes generate(std::uint64_t /*seed*/) const { return {}; }
  /// Changes an input by its structure. Unless `donor` is empty, it splices in a part of that.
  [[nodiscard]] virtual Bytes mutate(ByteView /*input*/, ByteView /*donor*/,
                                     std::uint64_t /*seed*/) const {
    return {};
  }
  [[nodiscard]] virtual FuzzStory story_of(ByteView /*input*/) const { return {}; }

 private:
  std::string name_;
};

}  // namespace fabscope
