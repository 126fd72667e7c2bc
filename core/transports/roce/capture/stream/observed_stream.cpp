#include "core/transports/roce/capture/stream/observed_stream.h"

#include "core/rules/blockage.h"

namespace fabscope::roce {
namespace {

constexpr Time shortest_round_trip = std::chrono::microseconds(3);

}  // namespace

void ObservedStream::start_at(Psn psn) {
  if (latest_) return;
  started_ = true;
  first_ = oldest_ = next_ = psn;
}

bool ObservedStream::is_from_successor(const ObservedPacket& seen) const {
  const Packet& packet = seen.packet;
  if (!latest_ || packet.psn == next_ || packet.is_damaged()) return false;
  const bool after_pause = seen.time - latest_time_ >= std::chrono::seconds(1);
  if (tries_ && has_started_anew(seen)) return true;
  if (packet.psn - next_ > 0)
    return (after_pause || dead_) && (packet.psn - next_ > largest_gap || (after_pause && dead_));
  const RequestHistory::Sent* sent = history_.find(packet.psn);
  if (sent == nullptr)
    return packet.psn - oldest_ < (after_pause && (answered_ || unreliable_) ? 0 : -largest_gap) ||
           (packet.psn - next_ < -largest_gap && packet.psn - *latest_ < -largest_gap &&
            after_pause);
  if (after_pause && (dead_ || unreliable_)) return true;
  const bool is_over = dead_ || packet.psn - oldest_ < 0;
  return is_over && (after_pause || packet.psn == first_) && !history_.repeats(packet, *sent);
}

std::optional<Psn> ObservedStream::yield_to_successor(const ObservedPacket& response) {
  const Packet& packet = response.packet;
  if (!as_successor_ || packet.aeth.empty() || packet.is_damaged()) return std::nullopt;
  const std::unique_ptr<ObservedEndpoint> successor = std::move(as_successor_);
  // A responder that has seen the requests before does not count its messages anew.
  const Psn msn(aeth::msn.get(packet.aeth));
  if (msn - newest_msn_ >= 0 || std::cmp_greater(msn.value(), packet.psn - first_ + 1))
    return std::nullopt;
  episode_.reset();
  tries_.reset();
  possible_round_.reset();
  round_start_.reset();
  lost_responses_.withdraw_retry();
  const std::optional<Psn> next = after_latest();
  latest_.reset();
  close(response.time);
  endpoint_.traffic = successor->traffic;
  return next;
}

void ObservedStream::adopt(ObservedStream& strays, const std::optional<StrayAnswer>& latest) {
  rnr_.adopt(strays.rnr_);
  if (!latest || latest->end() - oldest_ <= 0 || latest->end() - next_ > 0) return;
  if (tries_ && latest->end() - tries_->psn() > 0) tries_.reset();
  on_progress(latest->end(), latest->time);
}

void ObservedStream::forget_answers() {
  answered_ = false;
  oldest_ = first_;
  responses_.forget();
}

bool ObservedStream::is_copy(const ObservedPacket& seen, const RequestHistory::Sent* sent) const {
  const Packet& packet = seen.packet;
  if (sent == nullptr)
    return packet.psn == latest_ && packet.header_crc == latest_header_crc_ &&
           context_.may_be_copy(seen, latest_time_, raw(latest_evidence_.file));
  // The point that stands for the stream has missed this resend, and the next comes late.
  if (seen.point() != latest_point_ && !prompt_ && steps_back(packet.psn) &&
      seen.time - std::max(resend_time_, sent->time) < shortest_timeout)
    return true;
  if ((packet.header_crc != sent->latest_header_crc && packet.header_crc != sent->header_crc) ||
      !context_.may_be_copy(seen, sent->time, sent->file))
    return false;
  if (context_.interleaved && seen.tracked == nullptr &&
      sent->file != static_cast<std::uint32_t>(seen.evidence.file))
    return true;
  const bool ids_vary = ids_vary_ || (!ids_repeat_ && responses_.ids_vary());
  if (ids_vary && context_.mirrored) return true;
  // Without an IP id that moves, a resend has the same bytes, and only its place tells it.
  if (!ids_vary && ids_repeat_ && !context_.mirrored && answered_ && packet.psn - oldest_ >= 0 &&
      seen.time - sent->time >= shortest_timeout)
    return false;
  if (is_sprayed() && !context_.mirrored &&
      (trails_round(seen, sent) || (prompt_ && sent->time <= prompt_->time) ||
       (sent->time < round_time_ && seen.time - resend_time_ < shortest_timeout)))
    return false;
  const bool asked_for = prompt_ && packet.psn == prompt_->psn && !rnr_.is_waiting(seen.time) &&
                         (sent->time <= prompt_->time) &&
                         !(possible_round_ && packet.psn == latest_);
  const RequestHistory::Sent* latest = latest_ ? history_.find(*latest_) : nullptr;
  const bool in_round = possible_round_ ? !context_.mirrored || prompt_ : sent->time < round_time_;
  const bool continues = in_round && latest != nullptr && packet.psn == latest->end;
  // A response that is lost beyond the capture point is asked for as soon as the next one arrives.
  const bool overdue = !ids_vary && !context_.mirrored && awaits_data(packet.info.verb) &&
                       oldest_ - packet.psn > 1 && seen.time - sent->time >= shortest_round_trip &&
                       progress_time_ >= sent->time;
  return !asked_for && !continues && !overdue && !lost_responses_.awaits_retry(packet.psn);
}

bool ObservedStream::on_request(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::int32_t step = packet.psn - next_;
  if (!started_ || (!latest_ && (step < 0 || step > largest_gap))) start_at(packet.psn);
  history_.learn_mtu(packet);
  if (!latest_) begins_whole_ = packet.info.starts_message();
  if (packet.psn - next_ < 0) uncover_gap(seen);
  if (packet.psn - next_ < 0 && history_.check_overlap(seen)) {
    next_ = packet.psn;
    if (oldest_ - next_ > 0) oldest_ = next_;
  }
  const bool is_old = packet.psn - next_ < 0;
  const RequestHistory::Sent* sent = is_old ? history_.find(packet.psn) : nullptr;
  if (is_old && is_copy(seen, sent)) {
    context_.mirrored = context_.mirrored || seen.point() == latest_point_;
    return false;
  }
  if (sent != nullptr && gaps_.takes_late_original(seen)) return true;
  responses_.on_request(is_old);
  gaps_.ecn_is_off = packet.ecn == 0;
  unreliable_ = service_of(packet.opcode) == Service::uc;
  if (is_old && packet.psn == first_ && oldest_ == next_ && !as_successor_ &&
      seen.time - latest_time_ >= longest_reaction)
    as_successor_ = std::make_unique<ObservedEndpoint>(endpoint_);
  if (as_successor_) as_successor_->count(seen, false);
  endpoint_.count(seen, sent != nullptr);
  if (is_old)
    on_old(seen, sent);
  else
    on_new(seen);
  if (seen.tracked != nullptr || transits_) track(seen);
  latest_ = packet.psn;
  latest_header_crc_ = packet.header_crc;
  latest_evidence_ = seen.evidence;
  latest_time_ = seen.time;
  if (!is_old) {
    gaps_.settle(oldest_, packet.psn);
    end_episode_if_over();
  }
  return true;
}

void ObservedStream::track(const ObservedPacket& seen) {
  latest_point_ = seen.point();
  if (seen.tracked == nullptr) {
    transits_.reset();
    return;
  }
  if (!transits_) transits_ = std::make_unique<Transits>(context_, endpoint_);
  transits_->on_request(seen, *seen.tracked);
  if (seen.tracked->passage == Passage::overtaken)
    gaps_.note_reorder(seen.packet.psn, seen.packet.psn + 1, seen.evidence,
                       " " + stretch_text(*seen.tracked, context_.state));
}

void ObservedStream::report_placed_losses(Psn first) {
  for (const Transits::Loss& loss : transits_->take_losses(first, next_))
    gaps_.report_loss(loss.first, loss.end, loss.evidence, loss.place);
}

void ObservedStream::uncover_gap(const ObservedPacket& seen) {
  const auto freed = history_.shrink_read(seen.packet);
  if (!freed) return;
  const RequestHistory::Sent* read = history_.find(freed->first + -1);
  if (freed->second == next_)
    next_ = freed->first;
  else
    gaps_.uncover(freed->first, freed->second, seen.evidence,
                  read == nullptr ? newest_time_ : read->time, newest_ip_id_);
}

void ObservedStream::on_new(const ObservedPacket& seen) {
  const Psn psn = seen.packet.psn;
  drop_possible_round();
  // The packets behind the one that was asked for were never seen, so this is the whole resend.
  if (prompt_ && prompt_->psn == psn) clear_prompt();
  add_new(seen);
  newest_time_ = seen.time;
  ids_vary_ = ids_vary_ || (newest_ip_id_ && newest_ip_id_ != seen.packet.ip_id);
  ids_repeat_ = ids_repeat_ || (latest_ && newest_ip_id_ == seen.packet.ip_id);
  newest_ip_id_ = seen.packet.ip_id;
}

void ObservedStream::on_old(const ObservedPacket& seen, const RequestHistory::Sent* sent) {
  const Psn psn = seen.packet.psn;
  const bool is_late = sent == nullptr;
  // Late first transmissions may have seemed to begin a round, before the NAK that does.
  const bool follows_nak = is_sprayed() && !is_late && prompt_ && possible_round_ &&
                           possible_round_->time < prompt_->time;
  if (trails_round(seen, sent)) {
    join_round(psn);
  } else if (steps_back(psn) || follows_nak) {
    step_back(seen, sent);
  } else if (possible_round_ && !is_late) {
    const Round round = *std::exchange(possible_round_, nullptr);
    gaps_.on_resent(round.episode, seen);
    begin_round(round);
  } else if (episode_ && !is_late) {
    gaps_.on_resent(*episode_, seen);
  }
  if (possible_round_)
    possible_round_->episode.add(seen);
  else if (episode_)
    episode_->add(seen);

  if (!possible_round_ || !is_late) {
    resend_time_ = seen.time;
    resend_ip_id_ = seen.packet.ip_id;
  }
  if (is_late) gaps_.fill(seen);
  if (is_late || (sent->opaque && sent->damaged && sent->psn == psn)) {
    const Psn end = history_.add_late(seen);
    if (end - next_ > 0) next_ = end;
  } else {
    history_.add_resend(seen);
  }
}

void ObservedStream::on_skip(const ObservedPacket& seen) {
  gaps_.open(next_, seen.packet.psn, seen, newest_time_);
}

void ObservedStream::on_response(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t syndrome = packet.syndrome();
  if (packet.has_reserved_syndrome()) return;
  // A fatal NAK ends the connection even if it is lost.
  if (transits_ && seen.tracked != nullptr && !transits_->on_response(seen, *seen.tracked) &&
      syndrome <= aeth::sequence_nak)
    return;
  answer_file_ = seen.evidence.file;
  endpoint_.count_response(seen);
  measure_reads(packet);
  uncover_gap(seen);
  if (packet.info.verb == Verb::read_response) history_.check_overlap(seen);
  if (!responses_.on_response(seen, latest_ && !gaps_.capture_dropped())) return;
  if (!started_) {
    on_stray_response(seen);
    return;
  }
  const bool is_nak = syndrome > aeth::ack;
  const Psn end = packet.acknowledged_end();
  // A capture may begin after the packet that a NAK names.
  if (!std::exchange(answered_, true) && is_nak && end - oldest_ < 0) {
    oldest_ = end;
    if (syndrome == aeth::sequence_nak && history_.find(end) == nullptr)
      gaps_.open_before_start(end, seen.evidence, newest_ip_id_);
  }
  if (!is_nak) history_.time_answer(seen);
  if (tries_) tries_->on_response(seen, end - oldest_ > 0);
  if (packet.psn - oldest_ < 0) {
    if (syndrome > aeth::sequence_nak) on_nak(seen);
    if (packet.info.verb != Verb::acknowledge) lost_responses_.on_late(seen);
    return;
  }
  if (end - next_ > 0) next_ = history_.stretch_read(end, true).value_or(next_);
  if (end - next_ > 0) gaps_.open(std::exchange(next_, end), end, seen, newest_time_);
  if (const auto missing = passed_over(packet)) {
    const RequestHistory::Sent* request = history_.find(missing->first);
    lost_responses_.on_gap(missing->first, missing->second, seen,
                           request == nullptr ? -max_time : request->time);
  }
  if (!packet.aeth.empty()) newest_msn_ = Psn(aeth::msn.get(packet.aeth));
  if (end != oldest_) on_progress(end, seen.time);
  if (is_nak) on_nak(seen);
}

void ObservedStream::on_stray_response(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t syndrome = packet.syndrome();
  rnr_.on_progress(packet.acknowledged_end());
  if (syndrome <= aeth::ack) return;
  if (syndrome != aeth::sequence_nak)
    on_nak(seen);
  else if (!rnr_.on_sequence_nak(packet.psn) && std::exchange(lost_, packet.psn) != packet.psn)
    context_.add_nak(seen, endpoint_);
}

void ObservedStream::on_rnr_nak(const ObservedPacket& seen) {
  if (prompt_ && prompt_->psn != seen.packet.psn) clear_prompt();
  prompt_ = std::make_unique<Prompt>(Cause::rnr, seen.packet.psn, next_, seen.time);
  rnr_.on_nak(seen);
  // Pairing by PSN can confuse connections that run in step.
  if (!endpoint_.path.send_psn) context_.add_nak(seen, std::nullopt);
}

void ObservedStream::on_fatal_nak(const ObservedPacket& seen) {
  if (dead_ && lost_ == seen.packet.psn) return;
  report_refusal(endpoint_, seen, history_);
  lost_ = seen.packet.psn;
  dead_ = true;
}

void ObservedStream::on_sequence_nak(Psn psn, Time time, const Evidence& evidence) {
  const bool follows_rnr = rnr_.on_sequence_nak(psn);
  if (prompt_ && prompt_->psn == psn) return;
  const RequestHistory::Sent* sent = history_.find(psn);
  // If the packet that was asked for has arrived without a resend, it was only late. The responder
  // has dropped the one that overtook it.
  const bool was_late = prompt_ && prompt_->cause == Cause::nak && psn - prompt_->psn > 0 &&
                        psn - prompt_->end < 0 && !possible_round_ && sent != nullptr &&
                        !sent->resent;
  if (const auto nak = was_late ? std::exchange(prompt_->loss, std::nullopt) : std::nullopt)
    gaps_.note_reorder(prompt_->psn, prompt_->psn + 1, *nak,
                       ": the responder asks for it, and has it before it is resent");
  clear_prompt();
  prompt_ = std::make_unique<Prompt>(Cause::nak, psn, next_, time);
  if (transits_ && !follows_rnr) {
    const bool is_explained = transits_->explains_nak(psn);
    report_placed_losses(psn);
    if (is_explained) return;
    prompt_->place = transits_->request_place(psn);
  }
  // A responder that takes packets in any order does not ask for one that is only out of its place.
  const bool is_missed = gaps_.is_reordering_taken() && sent != nullptr && !sent->resent;
  if (follows_rnr || (!is_missed && gaps_.on_nak(psn)) || std::exchange(lost_, psn) == psn) return;
  if (was_late || (!is_missed && sent != nullptr && !sent->resent && gaps_.came_early(psn))) return;
  if (!context_.was_damaged(endpoint_.path, psn, psn + 1, sent == nullptr ? -max_time : sent->time))
    prompt_->loss = evidence;
}

void ObservedStream::clear_prompt() {
  const std::unique_ptr<Prompt> prompt = std::exchange(prompt_, nullptr);
  if (!prompt || !prompt->loss) return;
  const RequestHistory::Sent* sent = history_.find(prompt->psn);
  std::string where = prompt->place.empty() ? "after the capture point" : prompt->place;
  if (sent == nullptr || prompt->psn - first_ < 0) where = "on its way";
  gaps_.report_loss(prompt->psn, prompt->psn + 1, *prompt->loss,
                    fmt::format("{}: the responder asks for it again", where));
}

void ObservedStream::on_progress(Psn end, Time now) {
  oldest_ = end;
  progress_time_ = now;
  // The queue pairs may have been reset without a change of PSN.
  if (dead_ && lost_ && end - *lost_ > 0) dead_ = false;
  if (prompt_ && end - prompt_->end >= 0 && end != prompt_->psn) clear_prompt();
  rnr_.on_progress(end);
  gaps_.settle(end, latest_.value_or(first_));
  history_.forget_before(end);
  end_episode_if_over();
}

}  // namespace fabscope::roce
