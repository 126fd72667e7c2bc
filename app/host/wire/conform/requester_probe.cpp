// The tester as a responder: it has the stack post a trial's work, compares each request with what
// it should be, and answers through the trial's faults.

#include "app/host/wire/conform/probes.h"

namespace fabscope::conform {
namespace {

using roce::Status;

constexpr roce::Target tester_memory{0x7654'3210'0000, roce::Key{0x89ab'cdef}};

/// The code of the shortest RNR wait that takes at least so long, or else of the longest.
std::uint8_t rnr_code_for(Time least) {
  for (std::uint8_t code = 1; code < 32; ++code)
    if (roce::rnr_delay(code) >= least) return code;
  return 0;
}

/// Empty if nothing does.
std::string difference(const roce::Incoming& packet, const roce::Outgoing& due) {
  using roce::Extension;
  if (packet.opcode != due.opcode)
    return fmt::format("should be {}", roce::opcode_name(due.opcode));
  if (packet.payload_size != due.payload.size())
    return fmt::format("has {} and not {}", counted(packet.payload_size, "byte"),
                       due.payload.size());
  if (!std::ranges::equal(packet.payload, due.payload)) return "has other bytes than were posted";
  if (packet.immediate().value_or(due.immediate) != due.immediate)
    return "has other immediate data than was posted";
  if (packet.reth.empty()) return {};
  const roce::Target target = packet.target();
  if (target.length != due.target.length ||
      (target.length != 0 &&
       (target.address != due.target.address || target.key != due.target.key)))
    return fmt::format("names {} bytes at {:#x} with R_Key {:#x}, and not {} at {:#x} with {:#x}",
                       target.length, target.address, raw(target.key), due.target.length,
                       due.target.address, raw(due.target.key));
  if (packet.info.has(Extension::atomic_eth) &&
      (roce::atomic_eth::swap_or_add.get(packet.reth) != due.operands.swap_or_add ||
       (due.opcode == roce::opcode::compare_swap &&
        roce::atomic_eth::compare.get(packet.reth) != due.operands.compare)))
    return "has other operands than were posted";
  return {};
}

class RequesterProbe {
 public:
  RequesterProbe(Peer& peer, const Connection& connection, const Trial& trial,
                 PendingFaults& faults)
      : peer_(peer),
        link_(peer.link),
        agent_(*peer.agent()),
        connection_(connection),
        trial_(trial),
        mtu_(peer.settings.mtu),
        timeout_(roce::ack_timeout(connection.timeout_code)),
        faults_(faults),
        messages_(lay_out(trial, tester_memory, connection.region.length, mtu_)) {}

  void run() {
    const Settings& settings = peer_.settings;
    timer_start_ = link_.now();
    for (Message& message : messages_) post(message);
    last_progress_ = link_.now();
    // A timer may take up to four times as long as it is set to.
    const Time longest_silence = settings.patience + 4 * timeout_ * (trial_.retry_count + 1);
    while (completed_count_ < messages_.size()) {
      if (const auto frame =
              link_.receive(connection_.own_qpn, link_.now() + settings.quiet_time() / 10))
        on_request(*frame);
      else
        on_lull();
      if (link_.now() > std::max(last_progress_, rnr_end_) + longest_silence) give_up();
    }
    const Time deadline = link_.now() + settings.quiet_time();
    while (const auto frame = link_.receive(connection_.own_qpn, deadline)) on_request(*frame);
    if (!agent_.ask("poll").is_none()) throw Breach("more requests complete than were posted");
    if (ending_ && ending_->needs_all_tries && try_count_ != trial_.retry_count + 1)
      throw Breach("it gives up after sending PSN {} {}, but the retry count is {}",
                   psn_of(ending_->at), counted(try_count_, "time"), trial_.retry_count);
  }

 private:
  /// The request that is to fail.
  struct Ending {
    std::uint32_t at;
    Status status;
    bool needs_all_tries = false;
  };

  [[nodiscard]] std::uint32_t psn_of(std::uint32_t at) const {
    return (connection_.first_psn + at).value();
  }

  void post(Message& message) {
    const Work& work = message.work;
    roce::WorkRequest& request = message.request;
    if (!work.awaits_data()) {
      const Bytes around = message.initial_surroundings();
      message.data.assign(around.begin() + Message::margin, around.end() - Message::margin);
    }
    request.operands.compare = 0x1122'3344'5566'7788;
    agent_.ask(fmt::format(
        "post op={} offset={} bytes={} address={} rkey={} immediate={} value={} compare={}",
        op_names[raw(work.op)], message.offset, work.size, request.target.address,
        raw(request.target.key), request.immediate, request.operands.swap_or_add,
        request.operands.compare));
  }

  [[noreturn]] void give_up() const {
    if (ending_ || acknowledged_end_ == messages_.back().end)
      throw Breach("request {} does not complete", completed_count_ + 1);
    throw Breach("PSN {} is due to be sent{}, but does not come{}", psn_of(acknowledged_end_),
                 acknowledged_end_ < sent_end_ ? " again" : "", link_.strays());
  }

  void on_lull() {
    if (auto held = std::exchange(held_, std::nullopt)) transmit(*held);
    while (completed_count_ < messages_.size()) {
      const Agent::Answer done = agent_.ask("poll");
      if (done.is_none()) return;
      check_completion(messages_[completed_count_++], done["status"]);
      last_progress_ = link_.now();
    }
  }

  void check_completion(const Message& message, std::uint64_t status) {
    const std::string what =
        fmt::format("the {} at PSN {}", op_names[raw(message.work.op)], psn_of(message.first));
    Status due = Status::success;
    if (ending_ && ending_->at < message.end)
      due = ending_->at >= message.first ? ending_->status : Status::flushed;
    if (status != raw(due))
      throw Breach("{} completes with status {}, and not {}", what, status, raw(due));
    if (due != Status::success) return;
    if (acknowledged_end_ < message.end) throw Breach("{} completes before it is answered", what);
    if (!message.work.awaits_data()) return;
    Bytes expected = message.initial_surroundings();
    copy_bytes(message.data, MutableBytes(expected).subspan(Message::margin));
    const auto check = [&] {
      agent_.require_memory(message.offset - Message::margin, expected, "after " + what);
    };
    try {
      check();
    } catch (const Breach&) {
      // Stacks differ over the order in which they store an atomic's bytes.
      if (!message.work.is_atomic()) throw;
      std::ranges::reverse(MutableBytes(expected).subspan(Message::margin, roce::atomic_size));
      check();
    }
  }

  /// Gives its place in the stream.
  std::uint32_t check_request(const TimedFrame& frame) {
    const roce::Incoming packet = frame.packet();
    const std::int64_t place = packet.psn - connection_.first_psn;
    if (place < 0 || std::cmp_greater(place, sent_end_) ||
        std::cmp_greater_equal(place, messages_.back().end))
      throw Breach("{} is sent where {}", describe(packet),
                   sent_end_ == messages_.back().end
                       ? "no request is left"
                       : fmt::format("PSN {} is next", psn_of(sent_end_)));
    const auto at = static_cast<std::uint32_t>(place);
    const Message& message = message_at(messages_, at);
    if (const std::string wrong = difference(packet, message.packet_at(at, connection_, mtu_));
        !wrong.empty())
      throw Breach("{}{} {}", at < sent_end_ ? "the resent " : "", describe(packet), wrong);
    sent_end_ = std::max(sent_end_, message.work.awaits_data() ? message.end : at + 1);
    return at;
  }

  /// Timers tick, and clocks differ.
  [[nodiscard]] Time at_least(Time wait) const {
    const Time tick = link_.wire().descriptor() ? std::chrono::milliseconds(10) : Time();
    return wait * 9 / 10 - tick;
  }

  void on_request(const TimedFrame& frame) {
    const std::uint32_t at = check_request(frame);
    const Message& message = message_at(messages_, at);
    if (at == expected_ && frame.time < rnr_earliest_) {
      if (crossing_count_-- > 0) return;
      throw Breach("{} is resent {} after an RNR NAK that asked for {}", describe(frame.packet()),
                   format_duration(frame.time - timer_start_),
                   format_duration(rnr_end_ - timer_start_));
    }
    if (at == expected_ && is_ended_by_fault(message, frame.time)) return;
    if (is_dead_ || faults_.strikes(Mishap::lose_request, at)) return;
    if (at > expected_) {
      if (!std::exchange(has_asked_, true) && !faults_.strikes(Mishap::lose_nak, expected_))
        transmit(acknowledgement(expected_, roce::aeth::sequence_nak));
      return;
    }
    if (at == expected_) {
      has_asked_ = false;
      const bool is_long = faults_.strikes(Mishap::long_rnr, at);
      if (is_long || (takes_receive(message, at) && faults_.strikes(Mishap::no_receive, at))) {
        refuse_for_now(is_long ? timeout_ * 4 : timeout_ / 4);
        return;
      }
      expected_ = message.work.awaits_data() ? message.end : at + 1;
      last_progress_ = link_.now();
    }
    answer(message, at, frame.packet().ack_requested());
  }

  static bool takes_receive(const Message& message, std::uint32_t at) {
    return message.work.uses_receive() &&
           at == (message.work.is_send() ? message.first : message.end - 1);
  }

  bool is_ended_by_fault(const Message& message, Time time) {
    namespace aeth = roce::aeth;
    constexpr std::array<std::tuple<Mishap, std::uint8_t, Status>, 3> refusals{
        {{Mishap::nak_invalid, aeth::invalid_request_nak, Status::remote_invalid_request},
         {Mishap::nak_access, aeth::access_nak, Status::remote_access},
         {Mishap::nak_operational, aeth::operational_nak, Status::remote_operation}}};
    const std::uint32_t at = expected_;
    for (const auto& [mishap, syndrome, status] : refusals) {
      if (!faults_.strikes(mishap, at)) continue;
      transmit(acknowledgement(at, syndrome));
      ending_ = {at, status};
      is_dead_ = true;
    }
    const bool is_silent = faults_.goes_on_striking(Mishap::silence, at);
    if (!is_silent &&
        !(takes_receive(message, at) && faults_.goes_on_striking(Mishap::never_receive, at)))
      return is_dead_;
    ending_ = {at, is_silent ? Status::retry_exceeded : Status::rnr_retry_exceeded, true};
    if (try_count_ > trial_.retry_count)
      throw Breach("PSN {} is sent {}, but the retry count is {}", psn_of(at),
                   counted(try_count_ + 1, "time"), trial_.retry_count);
    if (is_silent && time < timer_start_ + at_least(timeout_) * try_count_)
      throw Breach("PSN {} comes to retry {} after {}, but the timeout is {}", psn_of(at),
                   try_count_, format_duration(time - timer_start_), format_duration(timeout_));
    ++try_count_;
    is_dead_ = is_silent;
    if (!is_silent) refuse_for_now(timeout_ / 16);
    return true;
  }

  void refuse_for_now(Time least) {
    const std::uint8_t code = rnr_code_for(least);
    const Time now = link_.now();
    crossing_count_ =
        timeout_ == Time() ? 0 : 2 * (now - std::max(timer_start_, rnr_end_)) / timeout_;
    transmit(acknowledgement(expected_, roce::aeth::rnr_nak | code));
    timer_start_ = now;
    rnr_end_ = now + roce::rnr_delay(code);
    // Stacks differ over whether the retry for a missing response waits too.
    if (!has_spoilt_answer_) rnr_earliest_ = now + at_least(roce::rnr_delay(code));
    has_asked_ = true;
  }

  [[nodiscard]] roce::Outgoing acknowledgement(std::uint32_t at, std::uint8_t syndrome) const {
    const auto finished =
        std::ranges::count_if(messages_, [&](const Message& it) { return it.end <= expected_; });
    return {.opcode = roce::opcode::acknowledge,
            .psn = connection_.first_psn + at,
            .syndrome = syndrome,
            .msn = roce::Psn(static_cast<std::uint64_t>(finished))};
  }

  void answer(const Message& message, std::uint32_t at, bool is_asked_for) {
    roce::Outgoing packet = acknowledgement(at, roce::aeth::ack);
    if (!message.work.awaits_data() || faults_.strikes(Mishap::plain_ack, at)) {
      if (is_asked_for || at + 1 == message.end) send_through_faults(packet, at);
    } else if (message.work.is_atomic()) {
      packet.opcode = roce::opcode::atomic_acknowledge;
      packet.original = read_little_endian(message.data);
      send_through_faults(packet, at);
    } else {
      for (std::uint32_t part = at; part < message.end; ++part) {
        const ByteView rest =
            ByteView(message.data).subspan(std::size_t{part - message.first} * mtu_);
        packet.opcode = response_opcode(part, at, message.end);
        packet.psn = connection_.first_psn + part;
        packet.payload = rest.first(std::min<std::size_t>(mtu_, rest.size()));
        send_through_faults(packet, part);
      }
    }
  }

  void send_through_faults(const roce::Outgoing& packet, std::uint32_t at) {
    for (const Mishap mishap : {Mishap::lose_answer, Mishap::damage_answer, Mishap::swap_answers})
      has_spoilt_answer_ = has_spoilt_answer_ || faults_.awaits(mishap, at);
    if (faults_.strikes(Mishap::lose_answer, at)) return;
    if (faults_.strikes(Mishap::damage_answer, at)) {
      link_.send(connection_.qpn, packet, Link::Damage::icrc);
    } else if (!held_ && faults_.strikes(Mishap::swap_answers, at)) {
      held_ = packet;
    } else {
      transmit(packet);
      if (faults_.strikes(Mishap::repeat_answer, at)) transmit(packet);
      if (const auto held = std::exchange(held_, std::nullopt)) transmit(*held);
    }
  }

  /// Notes how far the requester may then take its work for answered.
  void transmit(const roce::Outgoing& packet) {
    link_.send(connection_.qpn, packet);
    const auto at = static_cast<std::uint32_t>(packet.psn - connection_.first_psn);
    if (packet.opcode != roce::opcode::acknowledge) given_.insert(at);
    named_end_ = std::max(named_end_, packet.syndrome <= roce::aeth::ack ? at + 1 : at);
    while (acknowledged_end_ < named_end_ &&
           (given_.contains(acknowledged_end_) ||
            !message_at(messages_, acknowledged_end_).work.awaits_data()))
      ++acknowledged_end_;
  }

  Peer& peer_;
  Link& link_;
  Agent& agent_;
  const Connection& connection_;
  const Trial& trial_;
  std::uint32_t mtu_;
  Time timeout_;
  PendingFaults& faults_;
  std::vector<Message> messages_;

  // Places in the stream, from its first PSN.
  std::uint32_t sent_end_ = 0;
  std::uint32_t expected_ = 0;
  std::uint32_t named_end_ = 0;
  std::uint32_t acknowledged_end_ = 0;
  std::set<std::uint32_t> given_;  ///< The responses with data that have got through.

  bool has_asked_ = false;
  bool is_dead_ = false;
  bool has_spoilt_answer_ = false;
  std::optional<roce::Outgoing> held_;
  std::optional<Ending> ending_;
  std::uint32_t try_count_ = 0;
  std::size_t completed_count_ = 0;
  Time last_progress_{};
  Time timer_start_{};  ///< Its timer cannot have started sooner.
  Time rnr_end_{};
  Time rnr_earliest_{};
  /// Resends that may have been on their way when the RNR NAK was sent, as its timer had run out.
  std::int64_t crossing_count_ = 0;
};

}  // namespace

void probe_requester(Peer& peer, const Connection& connection, const Trial& trial,
                     PendingFaults& faults) {
  RequesterProbe(peer, connection, trial, faults).run();
}

}  // namespace fabscope::conform
