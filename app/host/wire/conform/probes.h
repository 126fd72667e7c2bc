#pragma once

// The two ends that the tester can play. Each judges every packet of the stack's, and throws Breach
// at the first that is wrong.

#include "app/host/wire/conform/messages.h"

namespace fabscope::conform {

/// Gives the PSN that the responder expects next, unless its queue pair has ended.
std::optional<roce::Psn> probe_responder(Peer& peer, const Connection& connection,
                                         const Trial& trial, PendingFaults& faults);

/// The peer has an agent.
void probe_requester(Peer& peer, const Connection& connection, const Trial& trial,
                     PendingFaults& faults);

}  // namespace fabscope::conform
