#include "core/transports/roce/capture/stream/response_rules.h"

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

/// After such a silence the QP number may be serving another connection.
constexpr Time reuse_silence = std::chrono::seconds(1);

}  // namespace

ResponseRules::Answer ResponseRules::Answer::of(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  return {packet.psn,
          Psn(aeth::msn.get(packet.aeth)),
          seen.time,
          seen.evidence.file,
          packet.ip_id,
          packet.header_crc,
          packet.syndrome() > aeth::ack && packet.syndrome() < aeth::reserved};
}

void ResponseRules::on_request(bool is_old) {
  request_since_nak_ = true;
  if (!is_old) return;
  resend_since_nak_ = true;
  asked_for_.reset();
  // The queue pairs may have been reset, to start again at the same PSN.
  if (!context_.lossless) fatal_.reset();
}

void ResponseRules::fault(const ObservedPacket& seen, const Rule& rule,
                          std::string_view problem) const {
  if (seen.packet.is_damaged()) return;
  endpoint_.report(rule, seen.evidence, endpoint_.peer, "{} from {} {}", response_text(seen.packet),
                   seen.packet.source.text(), problem);
}

bool ResponseRules::is_copy(const ObservedPacket& seen) const {
  constexpr Time at_once{1000};
  return std::ranges::any_of(latest_naks_, [&](const std::unique_ptr<Answer>& nak) {
    if (!nak || nak->header_crc != seen.packet.header_crc ||
        !context_.may_be_copy(seen, nak->time, raw(nak->file)))
      return false;
    // Without an IP id that moves, a second NAK has the same bytes as the first.
    return ids_vary_ || !request_since_nak_ || seen.time - nak->time < at_once ||
           (context_.mirrored && !resend_since_nak_);
  });
}

bool ResponseRules::on_response(const ObservedPacket& seen, bool sees_requests) {
  const Packet& packet = seen.packet;
  if (!first_ip_id_) first_ip_id_ = packet.ip_id;
  ids_vary_ = ids_vary_ || packet.ip_id != first_ip_id_;
  if (packet.syndrome() > aeth::ack) {
    if (is_copy(seen)) return false;
    check_nak(seen, sees_requests);
    return true;
  }
  if (fatal_) check_after_fatal(seen);
  if (packet.form != Packet::Form::sound) return true;
  if (packet.info.verb == Verb::acknowledge) check_order(seen);
  if (packet.info.verb == Verb::atomic_acknowledge) check_atomic(seen);
  if (packet.info.verb == Verb::read_response) check_read(seen);
  return true;
}

void ResponseRules::check_nak(const ObservedPacket& seen, bool sees_requests) {
  const Packet& packet = seen.packet;
  const std::uint32_t syndrome = packet.syndrome();
  // An RNR NAK starts the count again, and a capture can miss a whole short round of them.
  const bool round_missed =
      !context_.lossless &&
      (!request_since_nak_ ||
       std::ranges::any_of(latest_naks_, [](const auto& nak) { return nak && nak->is_rnr; }));
  if (syndrome == aeth::sequence_nak && asked_for_ == packet.psn && sees_requests && !round_missed)
    fault(seen, rule::nak_repeated, "is sent again before that packet has been resent");
  // Where a resend was under way, an RNR NAK that was not seen may have answered it.
  const RequestHistory::Sent* sent = history_.find(packet.psn);
  const bool first_round = sent == nullptr || !sent->resent;
  asked_for_ =
      syndrome == aeth::sequence_nak && first_round ? std::optional(packet.psn) : std::nullopt;
  latest_naks_[1] = std::move(latest_naks_[0]);
  latest_naks_[0] = std::make_unique<Answer>(Answer::of(seen));
  request_since_nak_ = resend_since_nak_ = false;
  if (syndrome > aeth::sequence_nak && !fatal_) fatal_ = std::make_unique<Answer>(*latest_naks_[0]);
}

void ResponseRules::check_after_fatal(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  if (packet.psn - fatal_->psn < 0 || id_precedes(packet.ip_id, fatal_->ip_id)) return;
  // A duplicate READ can be refused after later packets were rightly acknowledged.
  if (highest_ack_ && packet.psn - highest_ack_->psn <= 0) return;
  if (seen.time - fatal_->time < reuse_silence && history_.find(packet.psn) != nullptr)
    fault(seen, rule::after_fatal,
          fmt::format("follows its fatal NAK for PSN {}", fatal_->psn.value()));
  fatal_.reset();
}

void ResponseRules::check_order(const ObservedPacket& seen) {
  constexpr std::int32_t widest_window = 1 << 16;
  const Answer ack = Answer::of(seen);
  const Answer highest = highest_ack_.value_or(ack);
  const std::int32_t step = ack.psn - highest.psn;
  if (std::abs(step) > widest_window || ack.time - highest.time >= reuse_silence) {
    highest_ack_ = ack;
  } else if (step >= 0) {
    // No reordering can make the two numbers move apart.
    if (step > 0 && ack.msn - highest.msn < 0)
      fault(seen, rule::went_backwards,
            fmt::format("has MSN {} after MSN {}", ack.msn.value(), highest.msn.value()));
    highest_ack_ = ack;
  } else if (context_.lossless && !context_.interleaved && !context_.has_points &&
             !(context_.mirrored && context_.may_be_copy(seen, highest.time, 0))) {
    const bool overtaken =
        ack.ip_id ? static_cast<std::int16_t>(*ack.ip_id - highest.ip_id.value_or(0)) < 0
                  : ack.time - highest.time < std::chrono::milliseconds(1);
    if (!overtaken)
      fault(seen, rule::went_backwards,
            fmt::format("follows its ACK for PSN {}", highest.psn.value()));
  }
}

void ResponseRules::check_atomic(const ObservedPacket& seen) {
  constexpr std::size_t capacity = 64;
  const Packet& packet = seen.packet;
  const std::uint64_t value = read_big_endian(packet.atomic_ack);
  const auto earlier =
      std::ranges::find(atomics_, packet.psn, &decltype(atomics_)::value_type::first);
  const RequestHistory::Sent* sent = history_.find(packet.psn);
  if (earlier == atomics_.end()) {
    if (atomics_.size() == capacity) atomics_.erase(atomics_.begin());
    atomics_.emplace_back(packet.psn, value);
  } else if (sent == nullptr || !sent->answered) {
    // The PSNs have gone all the way round.
    earlier->second = value;
  } else if (earlier->second != value) {
    fault(seen, rule::atomic_differs,
          fmt::format("gives {:#x}, but the first gave {:#x}", value, earlier->second));
  }
}

void ResponseRules::check_read(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t mtu = endpoint_.path.mtu;
  const RequestHistory::Sent* read = history_.find(packet.psn);
  if (!packet.info.ends_message() && (mtu == 0 || packet.payload_size != mtu)) {
    fault(seen, rule::segmentation,
          fmt::format("carries {} bytes, which is not the MTU", packet.payload_size));
  } else if (read != nullptr && !read->opaque && opcode_info(read->opcode).verb == Verb::read &&
             (mtu != 0 || (packet.psn == read->psn && packet.info.starts_message()))) {
    const std::uint32_t unit = mtu == 0 ? mtu_sizes.back() : mtu;
    if (read_response_size(read->length, packet.psn - read->psn, unit) != packet.payload_size)
      fault(seen, rule::segmentation,
            fmt::format("carries {} bytes, which does not fit the READ of {} bytes with PSN {}",
                        packet.payload_size, read->length, read->psn.value()));
  }
}

}  // namespace fabscope::roce
