#pragma once

#include "core/rules/checker.h"

namespace fabscope {

/// What a user's driver did with GPU memory. Most pin persistently by default, and so never meet
/// the races of the free callback; a search of such runs has shown nothing.
struct PinCount {
  static constexpr std::string_view advice =
      "no free callback ran, so no race with one was tried. Set the parameter that turns the "
      "driver's persistent pins off, and free pinned memory; or say callbacks=optional";

  bool has_module = false;
  bool needs_callbacks = false;
  std::uint64_t pins = 0;
  std::uint64_t persistent_pins = 0;  ///< Among those.
  std::uint64_t callbacks = 0;

  void see(const Event& event);
  void add(const PinCount& other);
  [[nodiscard]] bool lacks_callbacks() const { return needs_callbacks && callbacks == 0; }
  /// "3 pins (1 persistent), 2 free callbacks".
  [[nodiscard]] std::string text() const;
};

/// Counts, and passes everything on.
class PinCounter final : public TraceObserver {
 public:
  PinCounter(PinCount& count, TraceObserver& next) : count_(count), next_(next) {}

  void on_event(const Event& event, const State& state) override {
    count_.see(event);
    next_.on_event(event, state);
  }
  void on_finding(const Finding& finding) override { next_.on_finding(finding); }
  void on_choice(const Choice& choice) override { next_.on_choice(choice); }

 private:
  PinCount& count_;
  TraceObserver& next_;
};

}  // namespace fabscope
