#pragma once

#include "core/rules/checker.h"
#include "core/scenario/registry.h"

namespace fabscope {

/// What a transport's Counters have come to, in one run or in many.
struct Counts {
  const Transport* transport = nullptr;  ///< Null until counting has begun.
  bool is_strict = false;
  std::vector<std::uint64_t> numbers;  ///< One for each of its counters.

  static Counts begun_by(const Transport& transport, bool is_strict) {
    return {&transport, is_strict, std::vector<std::uint64_t>(transport.counters->list.size())};
  }

  [[nodiscard]] bool has_begun() const { return transport != nullptr; }
  [[nodiscard]] std::span<const Counters::Counter> counters() const;
  void see(const Event& event, const Registry& registry);
  void add(const Counts& other);
  /// For a strict search that has missed something; otherwise empty.
  [[nodiscard]] std::string_view advice() const;
  /// Counting has to have begun.
  [[nodiscard]] std::string text() const { return transport->counters->describe(numbers); }
};

/// Counts, and passes everything on.
class CountingObserver final : public TraceObserver {
 public:
  CountingObserver(Counts& counts, const Registry& registry, TraceObserver& next)
      : counts_(counts), registry_(registry), next_(next) {}

  void on_event(const Event& event, const State& state) override {
    counts_.see(event, registry_);
    next_.on_event(event, state);
  }
  void on_finding(const Finding& finding) override { next_.on_finding(finding); }
  void on_choice(const Choice& choice) override { next_.on_choice(choice); }

 private:
  Counts& counts_;
  const Registry& registry_;
  TraceObserver& next_;
};

}  // namespace fabscope
