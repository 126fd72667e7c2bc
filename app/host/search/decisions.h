#pragma once

// Which calls of a run are perturbed, and how.

#include <map>
#include <optional>
#include <span>

#include "core/hosting/program_call.h"
#include "core/sim/choices.h"

namespace fabscope::host {

/// Names a call in any run of the same commands, also after their programs have been edited.
struct CallId {
  std::size_t command = 0;
  std::size_t process = 0;  ///< Among the programs of that command.
  std::string name;
  std::uint64_t ordinal = 0;  ///< Among that program's calls of that name, from 1.

  auto operator<=>(const CallId&) const = default;
};

struct Decision {
  CallId call;
  Perturbation kind = Perturbation::none;
};

/// Those that a capture has recorded. Throws InputError.
[[nodiscard]] std::vector<Decision> decisions_in(std::span<const Choice> choices);

/// With the commands, it settles what is done to a run.
struct Disturbance {
  std::uint64_t seed = 1;  ///< Also of the machine's own choices.
  std::vector<Decision> fixed;
  bool spreads = false;    ///< Each fixed one is also done to the other calls of its name.
  bool is_random = false;  ///< The seed perturbs further calls.
  bool has_faults = false;
};

/// A decision depends only on the seed and on the call, never on what came first in real time.
class Chooser {
 public:
  Chooser(Disturbance disturbance, std::size_t command_count)
      : disturbance_(std::move(disturbance)), command_count_(command_count) {}

  Perturbation choose(const CallId& call, std::string_view stack, const Leeway& leeway);

 private:
  /// From 0 up to 1.
  template <class... Keys>
  [[nodiscard]] double draw(const Keys&... keys) const;
  [[nodiscard]] double share_of_sites(Perturbation kind, const CallId& call) const;
  Perturbation choose_at_random(const CallId& call, std::string_view stack,
                                std::span<const Perturbation> choices);

  Disturbance disturbance_;
  std::size_t command_count_;
  std::map<std::string, std::uint64_t> site_counts_;
  bool has_fatal_fault_ = false;
};

}  // namespace fabscope::host
