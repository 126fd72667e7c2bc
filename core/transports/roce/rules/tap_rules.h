#pragma once

#include "core/rules/checker.h"
#include "core/rules/connection_summary.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule wrong_icrc{
    "roce.wrong-icrc", Severity::error, "A device sends a packet with a wrong ICRC",
    "The packet was seen leaving its sender, so the network did not damage it."};
inline constexpr Rule shared_peer{
    "roce.shared-peer", Severity::note, "Two queue pairs of one adapter have the same peer",
    "A packet does not name the queue pair that sent it, so theirs cannot be told apart, and their "
    "losses, resends and NAKs are not reported. Give each its own peer, or reset the first."};
}  // namespace rule

/// The judge of the packets at simulated ports. It sees only them, and the paths that pair them.
std::unique_ptr<Judge> make_tap_rules(const Court& court);
[[nodiscard]] std::vector<ConnectionSummary> tapped_connections(const Checker& checker);

}  // namespace fabscope::roce
