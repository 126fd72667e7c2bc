#pragma once

// Where in a user's driver or program a finding arose. Its message ends with the stacks, as text:
//
//   … | used by freer: on_free (pins.c:41) | freed by app: drop (pins.c:66) < unpin (pins.c:90)

#include <string>
#include <vector>

namespace fabscope {

struct SourceFrame {
  std::string function;
  std::string file;  ///< Without its folder.
  unsigned line = 0;

  auto operator<=>(const SourceFrame&) const = default;
};

struct SourceStack {
  std::string deed;  ///< Such as "used" or "freed".
  std::string thread;
  std::vector<SourceFrame> frames;  ///< Innermost first, and never none.

  /// Whether it is where two locks were taken in the other order.
  [[nodiscard]] bool is_inversion() const { return deed.contains(" taken under "); }
};

/// One of the lines that tell a finding from others of its rule.
struct SourceSite {
  std::string_view deed;  ///< Empty for the first.
  SourceFrame frame;
  std::string caller;  ///< Only for a leak, since a driver may allocate all in one function.

  bool operator==(const SourceSite&) const = default;
};

/// Of "FUNCTION (FILE:LINE) < FUNCTION (FILE:LINE)", those that have a line.
[[nodiscard]] std::vector<SourceFrame> frames_in(std::string_view stack);
[[nodiscard]] std::vector<SourceStack> stacks_in(std::string_view message);

/// How the lines start that say what a search did to make hosted programs fail.
inline constexpr std::string_view first_cause_lead = "fails when ";
inline constexpr std::string_view further_cause_lead = "and when ";
/// The calls in such a line, each "the CALL at FILE:LINE on NODE". A `deed` is the call, a `thread`
/// the node, and no frame has a function. None for any other line.
[[nodiscard]] std::vector<SourceStack> calls_in_cause(std::string_view line);

/// The call in which another than the driver freed the finding's memory, such as "nvp2p.free".
[[nodiscard]] std::string_view freeing_call_in(std::string_view message);

/// Where it arose, and then where its memory was freed or the other side of its race or inversion.
/// Two sides come in one order, whichever ran first. None unless the finding is about a driver.
[[nodiscard]] std::vector<SourceSite> sites_of(std::string_view rule, std::string_view message);

}  // namespace fabscope
