#pragma once

#include "core/rules/judge.h"

namespace fabscope::usnic {

namespace rule {
inline constexpr Rule dropped{
    "usnic.dropped", Severity::warning, "A datagram is lost",
    "Neither side is told, and the send completes, so a program that does "
    "not resend waits for ever. The message gives the reason."};
}  // namespace rule

[[nodiscard]] RuleSet post_rules();
[[nodiscard]] RuleSet ring_rules();
[[nodiscard]] RuleSet buffer_rules();
[[nodiscard]] RuleSet wire_rules();
[[nodiscard]] RuleSet completion_rules();
[[nodiscard]] RuleSet queue_rules();
[[nodiscard]] RuleSet address_rules();
[[nodiscard]] RuleSet negotiation_rules();
[[nodiscard]] RuleSet failure_rules();
/// On what only a hosted program can come to.
[[nodiscard]] RuleSet program_rules();
/// On datagrams in a packet capture.
[[nodiscard]] RuleSet datagram_rules();

}  // namespace fabscope::usnic
