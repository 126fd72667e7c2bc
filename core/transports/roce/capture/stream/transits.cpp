#include "core/transports/roce/capture/stream/transits.h"

#include <ranges>

#include "core/base/text.h"
#include "core/rules/blockage.h"

namespace fabscope::roce {

void Transits::on_request(const ObservedPacket& seen, const TrackedPacket& tracked) {
  const Psn psn = seen.packet.psn;
  latest_request_ = tracked;
  if (tracked.passage == Passage::arrived) latest_arrival_ = tracked;
  const auto earlier = requests_.find(psn.value());
  if (earlier == requests_.end() && tracked.passage == Passage::arrived) return;
  Mishap mishap{tracked, psn, seen.evidence, seen.time};
  if (earlier != requests_.end()) {
    const TrackedPacket& before = earlier->second.packet;
    // A NAK for a packet that was overtaken can come after its resend.
    if (before.passage == Passage::overtaken && tracked.passage == Passage::arrived) return;
    if (before.is_missing() && tracked.is_missing() && *before.last_point == tracked.last_point) {
      mishap.count += earlier->second.count;
      mishap.packet.largest_after = std::max(*before.largest_after, *tracked.largest_after);
    }
    earlier->second = mishap;
    return;
  }
  requests_.emplace(psn.value(), mishap);
  request_order_.push_back(psn);
  // Long before the PSNs have gone round.
  constexpr std::int32_t oldest_age = 1 << 20;
  while (request_order_.size() > capacity || psn - request_order_.front() > oldest_age) {
    requests_.erase(request_order_.front().value());
    request_order_.pop_front();
  }
}

bool Transits::on_response(const ObservedPacket& seen, const TrackedPacket& tracked) {
  latest_response_ = tracked;
  // With nothing more to receive, the requester's capture ends at its last try.
  loses_responses_ = tracked.passage == Passage::lost ||
                     (loses_responses_ && tracked.passage == Passage::unwatched &&
                      *tracked.point != latest_request_.point);
  if (!tracked.is_missing()) return true;
  if (responses_.size() == capacity) responses_.pop_front();
  responses_.push_back({tracked, seen.packet.psn, seen.evidence, seen.time});
  return !loses_responses_;
}

std::vector<const Transits::Mishap*> Transits::missing_requests(Psn first, Psn end) const {
  std::vector<const Mishap*> found;
  // The order of the numbers is that of the PSNs, but for where they wrap.
  auto entry = requests_.lower_bound(first.value());
  for (std::size_t count = 0; count < requests_.size(); ++count, ++entry) {
    if (entry == requests_.end()) entry = requests_.begin();
    if (!entry->second.psn.is_within(first, end)) break;
    if (entry->second.packet.is_missing()) found.push_back(&entry->second);
  }
  return found;
}

std::vector<const Transits::Mishap*> Transits::missing_answers(Psn psn) const {
  std::vector<const Mishap*> found;
  for (const Mishap& it : responses_)
    if (it.psn - psn >= 0 && (it.packet.passage != Passage::unwatched || !found.empty()))
      found.push_back(&it);
  return found;
}

std::vector<Transits::Loss> Transits::take_losses(Psn first, Psn end) {
  // The clock of the point that has the damaged packet is not exact.
  constexpr Time slack = std::chrono::milliseconds(10);
  std::vector<Loss> losses;
  for (const Mishap* it : missing_requests(first, end)) {
    if (it->packet.passage != Passage::lost ||
        std::exchange(requests_.at(it->psn.value()).is_taken, true) ||
        context_.was_damaged(endpoint_.path, it->psn, it->psn + 1, it->time - slack))
      continue;
    std::string place = stretch_text(it->packet, context_.state);
    if (!losses.empty() && losses.back().end == it->psn && losses.back().place == place) {
      losses.back().end = it->psn + 1;
      extend(losses.back().evidence, it->evidence);
    } else {
      losses.push_back({it->psn, it->psn + 1, it->evidence, std::move(place)});
    }
  }
  return losses;
}

bool Transits::explains_nak(Psn psn) const {
  const auto passage_of = [&](Psn it) {
    const Mishap* mishap = entry_or_null(requests_, it.value());
    return mishap == nullptr ? Passage::arrived : *mishap->packet.passage;
  };
  const Passage own = passage_of(psn);
  // The responder has dropped the packet that overtook another.
  return own == Passage::lost || own == Passage::damaged || own == Passage::overtaken ||
         passage_of(psn + -1) == Passage::overtaken;
}

std::string Transits::request_place(Psn psn) const {
  const Mishap* mishap = entry_or_null(requests_, psn.value());
  return "after " +
         context_.point_text((mishap == nullptr ? latest_arrival_ : mishap->packet).last_point);
}

std::string Transits::response_place(Psn psn, bool was_seen) const {
  for (const Mishap& it : std::views::reverse(responses_))
    if (it.psn == psn && it.packet.passage == Passage::lost)
      return stretch_text(it.packet, context_.state);
  // The last point of the requests is the first of the responses.
  return was_seen ? "after " + context_.point_text(latest_response_.point)
                  : "before " + context_.point_text(latest_arrival_.last_point);
}

std::string Transits::explain_resend(Psn first, Psn end) {
  constexpr std::size_t most_told = 3;
  const std::vector<Loss> losses = take_losses(first, end);
  std::string text;
  for (const Loss& loss : losses | std::views::take(most_told))
    text += fmt::format("; {} lost {}", psn_range_text(loss.first, loss.end), loss.place);
  if (losses.size() > most_told) text += fmt::format(", and {} more", losses.size() - most_told);
  for (const Mishap* answer : missing_answers(first))
    if (answer->packet.passage == Passage::lost)
      return fmt::format("{}; the answer for PSN {} was lost {}", text, answer->psn.value(),
                         stretch_text(answer->packet, context_.state));
  return text;
}

std::string Transits::missing_answers_text(Psn psn) const {
  const std::vector<const Mishap*> answers = missing_answers(psn);
  if (answers.empty()) return {};
  const TrackedPacket& packet = answers.back()->packet;
  return fmt::format("its answers are in {} but not in {}", context_.state.name(packet.last_point),
                     context_.state.name(packet.next_point));
}

std::string Transits::blockage_text(std::span<const Mishap* const> mishaps, const Address& source,
                                    const Address& destination) const {
  Blockage blockage(mishaps[0]->packet);
  for (const Mishap* it : mishaps) blockage.add(it->packet);
  return blockage.text(source.text(), destination.text(), context_.state);
}

std::string Transits::cause_text(Psn first, Psn end, std::uint32_t try_count,
                                 bool was_answered) const {
  const Path& path = endpoint_.path;
  std::vector<const Mishap*> requests = missing_requests(first, end);
  // One try may be lost by chance. And a point that has none of the requests, though some were
  // answered, is blind to them.
  std::erase_if(requests, [&](const Mishap* it) {
    return 2 * it->count < try_count || (was_answered && it->packet.passage == Passage::unseen);
  });
  const std::vector<const Mishap*> answers = missing_answers(first);
  const bool has_answers = !answers.empty() && 2 * answers.size() >= try_count;
  if (!requests.empty() && (requests[0]->psn == first || !has_answers))
    return blockage_text(requests, path.local, path.remote);
  if (has_answers)
    return "The requests arrive, and are answered. " +
           blockage_text(answers, path.remote, path.local);
  if (!answers.empty() || latest_request_.passage != Passage::arrived ||
      *latest_request_.last_point == latest_request_.point)
    return {};
  return fmt::format(
      "The requests reach {}, which has no answer either. If that was taken on {}, its queue pair "
      "is gone, in error or not the one addressed: look at `rdma resource show qp` there. "
      "Otherwise the path beyond it may be down",
      context_.state.name(latest_request_.last_point), path.remote.text());
}

Time Transits::watched_until() const {
  return Time(std::min<std::uint64_t>(latest_request_.watched_ns, max_time.count()));
}

}  // namespace fabscope::roce
