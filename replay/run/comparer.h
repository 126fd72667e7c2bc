#pragma once

#include "core/rules/checker.h"
#include "core/trace/layout.h"
#include "replay/store/capture_reader.h"
#include "replay/store/digest.h"

namespace fabscope {

/// They have the same action, name, transport, layout and names of values.
[[nodiscard]] bool are_of_one_type(const Event& left, const Event& right);
[[nodiscard]] bool are_alike(const Event& first, const Event& second, bool ignores_time);

/// Compares the events of a run with those of a capture, up to the first difference.
class Comparer final : public TraceObserver {
 public:
  struct Difference {
    std::string summary;  ///< Without positions or values, so that like differences can be grouped.
    std::vector<std::string> details;
  };

  Comparer(CaptureReader& capture, Layouts layouts) : capture_(capture), layouts_(layouts) {}

  void on_event(const Event& event, const State& state) override;
  /// The run has ended or been stopped.
  void finish();

  /// There is a difference, or nothing left to compare with.
  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] const std::optional<Difference>& difference() const { return difference_; }
  /// Of the recorded events that have been read.
  [[nodiscard]] std::string digest();

 private:
  /// Null past the end of the capture.
  const Event* next_recorded();
  /// Either may be null, where its side has ended.
  void differ(const Event* recorded, const Event* replayed, const State& state);

  CaptureReader& capture_;
  Layouts layouts_;
  std::shared_ptr<const Batch> batch_;
  std::uint64_t read_count_ = 0;
  EventDigest digest_;
  bool done_ = false;
  std::optional<Difference> difference_;
  SideThread digester_{3};
};

}  // namespace fabscope
