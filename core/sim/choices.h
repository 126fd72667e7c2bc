#pragma once

// Everything in a run that could go two ways is asked of one ChoiceSource.

#include <optional>
#include <random>
#include <string>

#include "core/trace/event.h"

namespace fabscope {

struct Probability {
  static constexpr std::uint32_t certain = 1'000'000;
  std::uint32_t millionths = certain;
};

/// A moment at which a fault could fire: the `ordinal`th at the place named `site`.
struct FaultChance {
  std::string_view fault;
  std::string_view site;
  std::uint64_t ordinal = 0;
  std::size_t statement = 1;  ///< Which of the scenario's faults of this type asks.
  Probability rate;
};

class ChoiceSource : public Immovable {
 public:
  /// The index of the step that runs next, among two or more.
  virtual std::size_t pick_step(std::span<const std::string_view> labels) = 0;
  /// If the fault fires, a number that settles its details, such as which bit flips.
  virtual std::optional<std::uint32_t> fire(const FaultChance& chance) = 0;
};

/// A choice by its meaning, as captures store it. Faults that did not fire leave no record.
struct Choice {
  enum class Type : std::uint8_t { step, fault, injection };

  Type type = Type::step;
  /// The step's label; "<fault> <statement> at <site>"; the injected statement.
  std::string what;
  /// Which of the steps with that label; the chance's ordinal; the steps run before the injection.
  std::uint64_t ordinal = 0;
  std::uint32_t detail = 0;

  static Choice of(const FaultChance& chance, std::uint32_t detail);
  bool operator==(const Choice&) const = default;
};

class SeededChoices final : public ChoiceSource {
 public:
  explicit SeededChoices(std::uint64_t seed) : generator_(seed) {}

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

 private:
  // The standard fixes this engine's output, but not that of its distributions, so none is used.
  std::mt19937_64 generator_;
};

/// A fuzzer's bytes. Once they run out, the oldest step runs and no fault fires.
class ByteChoices final : public ChoiceSource {
 public:
  explicit ByteChoices(ByteView bytes) : bytes_(bytes) {}

  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

 private:
  std::uint8_t take();

  ByteView bytes_;
};

}  // namespace fabscope
