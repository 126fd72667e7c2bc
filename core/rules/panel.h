#pragma once

#include <bitset>

#include "core/rules/judge.h"

namespace fabscope {

/// Seats the judges of some rule sets, and shows each event to those that it interests, in the
/// order of the sets.
class Panel {
 public:
  static constexpr std::size_t max_seats = 64;

  /// It borrows the court and the rule sets, of which there are at most `max_seats`.
  Panel(std::span<const RuleSet> rule_sets, const Court& court);

  void show(const Event& event);
  void foresee(std::span<const Event> events) const;
  /// Null for each that still waits for its transport.
  [[nodiscard]] std::span<const std::unique_ptr<Judge>> judges() const { return judges_; }

 private:
  using Seats = std::uint64_t;  ///< A bit for each.

  struct Audience {
    Seats of_any = 0;
    Seats of_own = 0;  ///< They hear the action only from their own transport.
  };
  struct Following {
    std::string_view transport;
    Seats awaiting = 0;  ///< Their judges are made at its first event.
    Seats seated = 0;
  };

  Following& following_of(std::string_view transport);
  /// Seats those that awaited it.
  Seats followers_of(std::string_view transport);
  void seat(Seats seats);

  std::span<const RuleSet> rule_sets_;
  const Court* court_;
  std::vector<std::unique_ptr<Judge>> judges_;
  std::array<Audience, action_table.size()> audiences_;
  std::vector<Following> followings_;
  std::bitset<256> initials_;  ///< Of those transports.
  Seats foreseers_ = 0;
};

}  // namespace fabscope
