#pragma once

#include "core/sim/choices.h"
#include "core/sim/scheduler.h"
#include "core/trace/filter.h"

namespace fabscope {

enum class FaultType : std::uint8_t {
  drop,
  duplicate,
  delay,
  reorder,
  corrupt,
  fail_alloc,
  fail_map,
  fail_command,
  fail_copy
};

inline constexpr std::array<std::string_view, 9> fault_names{
    "drop",       "duplicate", "delay",        "reorder",  "corrupt",
    "fail_alloc", "fail_map",  "fail_command", "fail_copy"};

/// What a fault can strike.
enum class FaultTarget : std::uint8_t { packet, allocation, mapping, command, user_copy };

[[nodiscard]] FaultTarget target_of(FaultType type);

struct FaultSpec {
  static constexpr Time default_delay{20'000};

  FaultType type = FaultType::drop;
  Filter where;
  std::uint64_t first = 1;  ///< The first match that it strikes, from 1.
  std::uint64_t times = 0;  ///< How often at most; 0 for no limit.
  Probability rate;
  Time delay = default_delay;  ///< For `delay` and `reorder`.
  std::uint8_t status = 1;     ///< For `fail_command`: the firmware's answer.
  std::size_t line = 0;
};

struct FiredFault {
  const FaultSpec* spec;
  std::optional<std::uint32_t> detail;  ///< Only where the choice source was asked.
};

/// A place at which faults can fire. It counts its chances, so that a choice can name one.
struct FaultSite {
  FaultTarget target;
  std::string name;
  std::uint64_t chance_count = 0;
};

class PacketLink;

/// Decides which faults of a scenario fire.
class Faults : Immovable {
 public:
  struct Armed {
    const FaultSpec* spec;
    std::size_t statement;
    std::uint64_t match_count = 0;
    std::uint64_t fire_count = 0;
  };

  Faults(Scheduler& scheduler, ChoiceSource& choices, const State& state, Layouts layouts)
      : scheduler_(scheduler), choices_(choices), state_(state), layouts_(layouts) {}

  /// Borrows `specs`.
  void arm(std::span<const FaultSpec> specs);
  void disarm() { disarmed_ = true; }
  [[nodiscard]] std::span<const Armed> armed() const { return armed_; }

  /// The fault that strikes what `event` describes, if any. The caller emits the fault's event.
  std::optional<FiredFault> strike(FaultSite& site, Subject subject, const Event& event);

  /// Strikes one packet, on whichever link, apart from the scenario's faults.
  struct Aim {
    unsigned passing_count = 0;  ///< Of the packets before it.
    /// Is given the means to send it on. Without this it is dropped.
    std::function<void(std::function<void()> launch)> keep;
  };
  std::optional<Aim> aim;
  /// For real programs, which notice no short delay: each lasts at least this long, but a reordered
  /// packet waits only for the next to pass.
  Time least_delay{};

  std::vector<PacketLink*> links;  ///< Each enters itself, so that a person can strike its packets.

 private:
  std::optional<FiredFault> match(const FaultSite& site, Subject subject, Event probe);

  Scheduler& scheduler_;
  ChoiceSource& choices_;
  const State& state_;
  Layouts layouts_;
  std::vector<Armed> armed_;
  bool disarmed_ = false;
};

}  // namespace fabscope
