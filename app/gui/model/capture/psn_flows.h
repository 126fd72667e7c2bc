#pragma once

#include "app/gui/model/capture/history.h"

namespace fabscope::gui {

/// The requests to one queue pair, and the answers to them.
struct PsnFlow {
  struct Packet {
    const Transit* transit = nullptr;
    SequenceMark::Role role = SequenceMark::Role::request;
    std::int64_t psn = 0;  ///< It goes on counting where the real one wraps.
  };

  ObjectId requester = ObjectId::none;
  ObjectId responder = ObjectId::none;
  std::uint64_t qpn = 0;  ///< The responder's; 0 if only its answers were seen.
  std::uint32_t modulus = 1;
  std::vector<Packet> packets;
};

/// In the order of their first packets. They borrow from the history, and from `fuller`, which
/// takes the place of what the history has of one connection.
[[nodiscard]] std::vector<PsnFlow> psn_flows(const History& history,
                                             std::span<const Transit> fuller = {});

}  // namespace fabscope::gui
