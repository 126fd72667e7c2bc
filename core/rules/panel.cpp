#include "core/rules/panel.h"

#include <bit>
#include <cassert>

namespace fabscope {
namespace {

/// Removes the lowest seat, and gives its index.
std::size_t take_first(std::uint64_t& seats) {
  return static_cast<std::size_t>(std::countr_zero(std::exchange(seats, seats & (seats - 1))));
}

}  // namespace

Panel::Panel(std::span<const RuleSet> rule_sets, const Court& court)
    : rule_sets_(rule_sets), court_(&court), judges_(rule_sets.size()) {
  assert(rule_sets.size() <= max_seats);
  constexpr std::size_t usual_transport_count = 8;
  followings_.reserve(usual_transport_count);
  Seats at_once = 0;
  for (Seats next = 1; const RuleSet& set : rule_sets) {
    (set.begins_with.empty() ? at_once : following_of(set.begins_with).awaiting) |= next;
    next <<= 1U;
  }
  seat(at_once);
}

Panel::Following& Panel::following_of(std::string_view transport) {
  for (Following& following : followings_)
    if (same_text(following.transport, transport)) return following;
  initials_.set(as_bytes(transport)[0]);
  return followings_.emplace_back(transport);
}

void Panel::seat(Seats seats) {
  while (seats != 0) {
    const std::size_t index = take_first(seats);
    const Seats own = Seats{1} << index;
    judges_[index] = rule_sets_[index].make_judge(*court_);
    const Interest& interest = judges_[index]->interest();
    const ActionSet of_any = interest.of_any;
    const ActionSet of_own = interest.of_own;
    for (std::uint8_t action = 0; Audience & audience : audiences_) {
      if (of_any.has(Action{action})) audience.of_any |= own;
      if (of_own.has(Action{action})) audience.of_own |= own;
      ++action;
    }
    if (!interest.transport.empty()) following_of(interest.transport).seated |= own;
    if (of_any.has(Action::observed)) foreseers_ |= own;
  }
}

Panel::Seats Panel::followers_of(std::string_view transport) {
  for (Following& following : followings_) {
    if (following.transport[0] != transport[0] || !same_text(following.transport, transport))
      continue;
    if (following.awaiting == 0) return following.seated;
    seat(std::exchange(following.awaiting, 0));
    return following_of(transport).seated;
  }
  return 0;
}

void Panel::show(const Event& event) {
  const std::string_view transport = event.transport;
  const bool followed = !transport.empty() && initials_[static_cast<std::uint8_t>(transport[0])];
  const Seats followers = followed ? followers_of(transport) : 0;
  const Audience& audience = audiences_[raw(event.action)];
  for (Seats seats = audience.of_any | (audience.of_own & followers); seats != 0;)
    judges_[take_first(seats)]->judge(event);
}

void Panel::foresee(std::span<const Event> events) const {
  for (Seats seats = foreseers_; seats != 0;) judges_[take_first(seats)]->foresee(events);
}

}  // namespace fabscope
