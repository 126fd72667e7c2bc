#pragma once

#include <map>

#include "core/rules/verdict.h"

namespace fabscope {

/// What was asked for and did not come into play: a fault that struck nothing, a call that was
/// never made, a defect whose code did not run. A pass says nothing about those.
struct Untried {
  /// Another seed may well try what only chance left out.
  enum class Cause : std::uint8_t { scenario, chance };

  std::map<std::string, Cause> parts;  ///< By a sentence, which is the same in every run.

  /// Keeps what another run has not tried either.
  void intersect(const Untried& other) {
    std::erase_if(parts, [&](const auto& part) { return !other.parts.contains(part.first); });
  }

  /// One run is not asked to be lucky, but a search is.
  void add_to(Verdict& verdict, std::uint64_t run_count) const {
    for (const auto& [sentence, cause] : parts) {
      if (cause == Cause::chance && run_count == 1)
        verdict.examined.push_back(sentence + " with this seed");
      else
        verdict.unexamined.push_back(sentence);
    }
  }

  [[nodiscard]] static std::string sentence_for_defect(const std::string& name) {
    return "the defect " + name + " was not exercised: the code that has it never ran";
  }
};

}  // namespace fabscope
