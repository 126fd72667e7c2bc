#include "core/transports/roce/capture/capture_context.h"

#include <ranges>

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {

std::string CaptureContext::point_text(ObjectId point) const {
  return point == ObjectId::none ? "the capture point"
                                 : "the capture point of " + state.name(point);
}

bool CaptureContext::may_be_copy(const ObservedPacket& seen, Time earlier,
                                 std::uint64_t file) const {
  constexpr Time mirror_delay = std::chrono::microseconds(500);
  constexpr Time clock_skew = std::chrono::seconds(1);
  const bool elsewhere =
      interleaved && seen.tracked == nullptr &&
      static_cast<std::uint32_t>(seen.evidence.file) != static_cast<std::uint32_t>(file);
  return seen.time - earlier < (elsewhere ? clock_skew : mirror_delay);
}

void CaptureContext::add_damaged(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (damaged_.size() == capacity) damaged_.pop_front();
  damaged_.push_back({packet.source, packet.destination, packet.dest_qp, packet.psn, seen.time,
                      packet.info.verb == Verb::read || packet.payload_size <= 16});
}

bool CaptureContext::was_damaged(const Path& path, Psn first, Psn end, Time since) const {
  std::int32_t count = 0;
  for (const Damaged& packet : std::views::reverse(damaged_)) {
    if (packet.time < since) break;
    // Damage in one place leaves the rest to know it by.
    const std::array matches{packet.source == path.local, packet.destination == path.remote,
                             packet.dest_qp == path.remote_qpn, packet.psn.is_within(first, end)};
    if (std::ranges::count(matches, false) > 1) continue;
    if (packet.may_be_read || ++count >= end - first) return true;
  }
  return false;
}

void CaptureContext::add_nak(const ObservedPacket& seen,
                             std::optional<ObservedEndpoint> unreported) {
  const Packet& packet = seen.packet;
  if (naks_.size() == capacity) drop_oldest_nak();
  naks_.push_back({packet.source, packet.destination, packet.psn, seen.time, packet.syndrome(),
                   seen.evidence, unreported});
}

std::optional<CaptureContext::Nak> CaptureContext::claim_nak(const Path& path, Psn psn, Time now) {
  constexpr Time slack = std::chrono::milliseconds(30);
  std::optional<Nak> claimed;
  for (Nak& nak : std::views::reverse(naks_)) {
    const bool rnr = nak.syndrome < aeth::reserved;
    if (nak.psn != psn || nak.source != path.remote || nak.destination != path.local ||
        now - nak.time > slack + (rnr ? 2 * rnr_delay(nak.syndrome) : Time()))
      continue;
    // The packet behind one that an RNR NAK refused draws a sequence NAK too.
    if (rnr) return nak;
    if (claimed || !nak.unreported) continue;
    claimed = nak;
    nak.unreported.reset();
  }
  return claimed;
}

void CaptureContext::withdraw_nak(const Path& path, Psn psn) {
  for (Nak& nak : naks_)
    if (nak.psn == psn && nak.source == path.remote && nak.destination == path.local)
      nak.unreported.reset();
}

void CaptureContext::add_disconnect(const ObservedPacket& seen, Qpn qpn) {
  disconnects_[{seen.packet.source, seen.packet.destination, qpn}] = seen.time;
}

std::optional<Time> CaptureContext::disconnect_time(const ObservedEndpoint& endpoint) const {
  const Path& path = endpoint.path;
  std::optional<Time> earliest;
  for (const auto& key : {std::tuple(path.local, path.remote, path.remote_qpn),
                          std::tuple(path.remote, path.local, path.qpn)})
    // An older one closed an earlier connection with that number.
    if (const auto found = disconnects_.find(key);
        found != disconnects_.end() && found->second >= endpoint.traffic.first)
      earliest = std::min(earliest.value_or(max_time), found->second);
  return earliest;
}

void CaptureContext::drop_oldest_nak() {
  const Nak& nak = naks_.front();
  if (nak.unreported && !was_damaged(nak.unreported->path, nak.psn, nak.psn + 1, -max_time))
    nak.unreported->report(rule::loss, nak.evidence, nak.unreported->network,
                           "PSN {} lost: the responder asks for it again", nak.psn.value());
  naks_.pop_front();
}

void CaptureContext::finish() {
  while (!naks_.empty()) drop_oldest_nak();
}

}  // namespace fabscope::roce
