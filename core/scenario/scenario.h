#pragma once

#include <deque>
#include <map>

#include "core/scenario/registry.h"

namespace fabscope {

/// An operation, a `repeat` (which has a body) or a `wait until` (which has neither).
struct Statement {
  const Operation* operation = nullptr;
  EventValues values;
  std::optional<std::size_t> variable;   ///< Receives the handle that is made.
  std::optional<std::int64_t> expected;  ///< The result after `->`.
  std::uint64_t count = 0;               ///< Of repetitions, or of events to wait for.
  std::vector<Statement> body;
  std::size_t watch = 0;  ///< The index of the filter that is waited for.
  std::size_t line = 0;
  std::vector<Member> members;
};

using Statements = std::vector<Statement>;

struct Expectation {
  enum class About : std::uint8_t { findings, events };

  About about = About::findings;
  std::string rule;                    ///< Empty for any rule.
  std::size_t watch = 0;               ///< The index of the filter on events.
  std::optional<std::uint64_t> count;  ///< Without one: at least once.
  std::size_t line = 0;
};

/// A parsed or generated scenario, with its parameters already substituted.
struct Scenario {
  struct Variable {
    std::string name;
    std::string_view type;
  };
  struct ThreadPlan {
    std::size_t variable = 0;
    std::size_t home = 0;  ///< The variable of its node or process.
    Statements body;
  };
  struct Callback {
    std::string name;
    std::uint64_t times = 0;  ///< Its body runs this often at most; 0 for no limit.
    Statements body;
    std::string_view self_type;  ///< The handle type of `this`, once a use has settled it.
  };
  struct Limits {
    static constexpr Time longest_preempt = std::chrono::seconds(10);

    std::uint64_t steps = 10'000'000;
    /// Above the longest that a driver may rightly stay silent: eight tries of 1.07 s for mlx5.
    Time stall = std::chrono::seconds(30);
    Time preempt = Agenda::usual_preemption;  ///< How long a runnable thread can be kept waiting.

    bool operator==(const Limits&) const = default;
  };
  /// A name in a filter that nothing is known to have. It is a mistake unless an event has it.
  struct UnknownName {
    std::string name;
    std::string complaint;
    bool is_part = false;  ///< Any name that contains it will do.
  };

  std::string source;              ///< The name of its file, for messages.
  std::deque<Variable> variables;  ///< A deque, because running statements borrow the names.
  Statements declarations;
  std::vector<Callback> callbacks;
  std::vector<ThreadPlan> threads;
  std::vector<FaultSpec> faults;
  std::vector<Filter> watches;
  std::vector<Expectation> expectations;
  std::vector<std::string> excused;  ///< Actors declared to misuse, lie or be unreliable.
  Limits limits;
  std::vector<UnknownName> unknown_names;
};

using Parameters = std::map<std::string, std::string, std::less<>>;

/// Throws InputError, whose text starts with "<source>:<line>:<column>: ".
[[nodiscard]] Scenario parse_scenario(std::string_view text, std::string_view source,
                                      const Registry& registry, const Parameters& settings = {});

/// Parses one operation on the handles of `scenario`, adding the variable that it may assign.
[[nodiscard]] Statement parse_operation(std::string_view text, Scenario& scenario,
                                        const Registry& registry);

/// Text that parses to the same scenario.
[[nodiscard]] std::string print_scenario(const Scenario& scenario);

/// How an operation is written, with its defaults: "mlx5.send CONN bytes=64 …".
[[nodiscard]] std::string synopsis(const Operation& operation);

/// The first comment of a scenario's text.
[[nodiscard]] std::string_view scenario_summary(std::string_view text);

}  // namespace fabscope
