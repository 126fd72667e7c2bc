// The tester as a requester: it sends a trial's work through its faults, and goes back for what was
// lost.

#include "app/host/wire/conform/probes.h"
#include "app/host/wire/conform/responder_model.h"

namespace fabscope::conform {
namespace {

/// Without an agent only a READ can show what a WRITE has done. Only an atomic shows their word.
Trial with_checks(Trial trial, const Peer& peer) {
  const std::vector<Work> given = trial.work;
  if (given.back().flaw != Flaw::none) return trial;
  for (const Work& work : given)
    if (!work.is_send() && !work.awaits_data() && peer.agent() == nullptr &&
        peer.settings.ops.contains(Op::read))
      trial.work.push_back({Op::read, work.size});
  if (const auto atomic = std::ranges::find_if(given, &Work::is_atomic); atomic != given.end())
    trial.work.push_back(*atomic);
  return trial;
}

class ResponderProbe {
 public:
  ResponderProbe(Peer& peer, const Connection& connection, const Trial& trial,
                 PendingFaults& faults)
      : peer_(peer),
        agent_(peer.agent()),
        connection_(connection),
        trial_(trial),
        mtu_(peer.settings.mtu),
        faults_(faults),
        messages_(
            lay_out(with_checks(trial, peer), connection.region, connection.region.length, mtu_)),
        model_(peer, connection, messages_) {}

  std::optional<roce::Psn> run() {
    const Message& last = messages_[trial_.work.size() - 1];
    if (last.work.flaw == Flaw::read_only && !connection_.read_only_key)
      throw NotSupported("it needs a read_only_rkey from --setup");
    prepare();
    const bool is_refused = last.work.flaw != Flaw::none;
    deliver_up_to(is_refused ? last.first : last.end);
    if (is_refused)
      have_refused(last);
    else
      deliver_up_to(messages_.back().end);
    if (!is_refused) model_.listen();
    if (agent_ != nullptr) check_effects();
    if (is_refused) return std::nullopt;
    return connection_.first_psn + model_.expected();
  }

 private:
  void prepare() {
    const std::span given = std::span(messages_).first(trial_.work.size());
    auto check = messages_.begin() + std::ssize(given);
    for (const Message& message : given) {
      const Work& work = message.work;
      if (work.op == Op::read && agent_ != nullptr) {
        const Bytes around = message.initial_surroundings();
        model_.expect_bytes(message,
                            {around.begin() + Message::margin, around.end() - Message::margin});
      }
      if (!work.is_send() && !work.awaits_data() && check != messages_.end() &&
          check->work.op == Op::read) {
        check->request.target = message.request.target;
        model_.expect_bytes(*check++, message.data);
      }
    }
    post_receives(0);
  }

  /// For the messages from that PSN on, up to one that is to find none.
  void post_receives(std::uint32_t from) {
    for (const Message& message : messages_) {
      if (agent_ == nullptr || message.first < from || !message.work.uses_receive()) continue;
      // Stacks differ over which packet of a longer WRITE finds out.
      if (faults_.awaits(Mishap::no_receive, message.first) &&
          (message.work.is_send() || message.end == message.first + 1)) {
        starved_ = &message;
        return;
      }
      const bool is_short = message.work.flaw == Flaw::overflows_receive;
      agent_->ask(fmt::format("receive offset={} bytes={}", message.offset,
                              is_short ? message.work.size - 1 : std::max(message.work.size, 1U)));
      model_.note_receive();
    }
  }

  [[nodiscard]] std::uint32_t after(std::uint32_t at) const {
    const Message& message = message_at(messages_, at);
    return message.work.awaits_data() ? message.end : at + 1;
  }

  void deliver_up_to(std::uint32_t end) {
    while (model_.expected() < end) {
      for (std::uint32_t at = model_.expected(); at < end; at = after(at)) {
        if (after(at) < end && faults_.strikes(Mishap::swap_requests, at)) {
          send(after(at));
          send(at);
          at = after(at);
        } else {
          send_through_faults(at);
        }
      }
      model_.settle();
      // With nothing to answer, only time shows that it has ignored what it had to.
      if (model_.expected() < end) model_.listen();
      // A requester that has not heard the NAK goes on sending.
      if (const std::uint32_t gap = model_.expected();
          gap < end && after(gap) < end && faults_.strikes(Mishap::lose_nak, gap)) {
        send(after(gap));
        model_.listen();
      }
      if (starved_ != nullptr && model_.expected() == starved_->first && has_starved_) {
        while (faults_.strikes(Mishap::no_receive, starved_->first)) {
        }
        has_starved_ = false;
        post_receives(std::exchange(starved_, nullptr)->first);
      }
    }
  }

  void send_through_faults(std::uint32_t at) {
    const Message& message = message_at(messages_, at);
    const roce::Outgoing packet = message.packet_at(at, connection_, mtu_);
    if (faults_.strikes(Mishap::lose_request, at)) return;
    if (faults_.strikes(Mishap::damage_request, at)) {
      peer_.link.send(connection_.qpn, packet, Link::Damage::icrc);
      return;
    }
    if (faults_.strikes(Mishap::wrong_qp, at)) {
      peer_.link.send(roce::Qpn{std::to_underlying(connection_.qpn) ^ 0x40'0000U}, packet);
      return;
    }
    send(at);
    if (faults_.strikes(Mishap::repeat_request, at)) send(at);
    if (model_.expected() <= at) return;
    if (model_.remembered() != nullptr && faults_.strikes(Mishap::repeat_read, at))
      send(last_asked_);
    for (std::uint32_t answer = at; answer < after(at); ++answer) {
      if (!faults_.strikes(Mishap::lose_answer, answer)) continue;
      model_.settle();
      // A READ is asked for from where it broke off, and any other message from its start.
      for (std::uint32_t again = message.work.awaits_data() ? answer : message.first;
           again < after(at); again = after(again))
        send(again);
    }
  }

  void send(std::uint32_t at) {
    Message& message =
        messages_[static_cast<std::size_t>(&message_at(messages_, at) - messages_.data())];
    if (message.work.op == Op::compare_swap && at == model_.expected())
      // The first compares with what is not there, so that both outcomes are tried.
      message.request.operands.compare = model_.word().value_or(1);
    if (&message == starved_ && at == model_.expected()) has_starved_ = true;
    model_.send(at);
    if (&message == model_.remembered()) last_asked_ = at;
    // Only one READ or atomic is outstanding, since a responder need not take more.
    if (!trial_.is_burst || message.work.awaits_data()) model_.settle();
  }

  void have_refused(const Message& message) {
    namespace aeth = roce::aeth;
    const Flaw flaw = message.work.flaw;
    const roce::Target& region = connection_.region;
    Message flawed = message;
    roce::Target& target = flawed.request.target;
    const std::uint32_t overhang = message.work.is_atomic() ? roce::atomic_size : 1;
    if (flaw == Flaw::wrong_key)
      target.key = roce::Key{std::to_underlying(target.key) ^ 0x0055'5555U};
    if (flaw == Flaw::read_only) target.key = connection_.read_only_key.value_or(roce::Key());
    if (flaw == Flaw::before_region) target.address = region.address - overhang;
    if (flaw == Flaw::past_region)
      target.address = region.address + region.length - target.length + overhang;
    if (flaw == Flaw::more_than_stated) target.length -= 4;
    if (flaw == Flaw::less_than_stated) target.length += 4;
    if (flaw == Flaw::misaligned) target.address += 4;
    std::uint32_t end = message.first;
    for (std::uint32_t at = message.first; at < message.end; at = after(at)) {
      if (flaw == Flaw::no_first && at == message.first) continue;
      roce::Outgoing packet = flawed.packet_at(
          flaw == Flaw::first_twice && at == message.first + 1 ? message.first : at, connection_,
          mtu_);
      packet.psn = connection_.first_psn + end++;
      peer_.link.send(connection_.qpn, packet);
    }
    std::vector<std::uint8_t> syndromes{flaw <= Flaw::read_only ? aeth::access_nak
                                                                : aeth::invalid_request_nak};
    // Linux's Soft-RoCE takes it for its own fault.
    if (flaw == Flaw::overflows_receive) syndromes.push_back(aeth::operational_nak);
    model_.await_refusal(end, syndromes);
    require_silence(message, end);
  }

  /// It may repeat its NAK, but has to take nothing more.
  void require_silence(const Message& message, std::uint32_t end) const {
    Message sound = message;
    sound.work.size = sound.request.target.length = roce::atomic_size;
    sound.data.resize(roce::atomic_size);
    for (const std::uint32_t at : {message.first, end}) {
      sound.first = at;
      sound.end = at + 1;
      peer_.link.send(connection_.qpn, sound.packet_at(at, connection_, mtu_));
    }
    const Time deadline = peer_.link.now() + peer_.settings.quiet_time();
    while (const auto frame = peer_.link.receive(connection_.own_qpn, deadline))
      if (frame->packet().syndrome() <= roce::aeth::ack)
        throw Breach("{} follows a fatal NAK", describe(frame->packet()));
  }

  void check_effects() const {
    for (const Message& message : messages_) {
      const Work& work = message.work;
      // A message that is refused for its length or order may have been stored in part.
      if (work.flaw > Flaw::read_only) return;
      const bool is_stored = !work.awaits_data() && work.flaw == Flaw::none;
      if (work.uses_receive() && is_stored) check_completion(message);
      Bytes expected = message.initial_surroundings();
      if (is_stored) copy_bytes(message.data, MutableBytes(expected).subspan(Message::margin));
      agent_->require_memory(message.offset - Message::margin, expected,
                             fmt::format("after the {}", op_names[raw(work.op)]));
    }
    if (const Agent::Answer extra = poll(); !extra.is_none() && extra["status"] == 0)
      throw Breach("a receive completes for which no message was sent");
  }

  [[nodiscard]] Agent::Answer poll() const {
    // A stack that has no receives has nothing to complete.
    const bool may_complete = std::ranges::any_of(trial_.work, &Work::uses_receive);
    return may_complete ? agent_->ask("poll") : Agent::Answer("none");
  }

  void check_completion(const Message& message) const {
    const std::string what =
        fmt::format("the receive for the {} at PSN {}", op_names[raw(message.work.op)],
                    (connection_.first_psn + message.first).value());
    Link& link = peer_.link;
    const Time deadline = link.now() + peer_.settings.patience;
    Agent::Answer done = poll();
    for (; done.is_none(); done = poll()) {
      if (link.now() > deadline) throw Breach("{} does not complete", what);
      link.attend(link.now() + peer_.settings.quiet_time());
    }
    if (done["status"] != 0 || done["bytes"] != message.work.size)
      throw Breach("{} completes with status {} and {} of {} bytes", what, done["status"],
                   done["bytes"], message.work.size);
    if (message.work.has_immediate() ? done.find("immediate") != message.request.immediate
                                     : done.find("immediate").has_value())
      throw Breach("{} completes with other immediate data than was sent", what);
  }

  Peer& peer_;
  Agent* agent_;
  const Connection& connection_;
  const Trial& trial_;
  std::uint32_t mtu_;
  PendingFaults& faults_;
  std::vector<Message> messages_;
  ResponderModel model_;
  const Message* starved_ = nullptr;  ///< The next that is to find no receive.
  bool has_starved_ = false;
  /// Where the newest READ or atomic was last asked for. A responder may forget what lies before.
  std::uint32_t last_asked_ = 0;
};

}  // namespace

std::optional<roce::Psn> probe_responder(Peer& peer, const Connection& connection,
                                         const Trial& trial, PendingFaults& faults) {
  return ResponderProbe(peer, connection, trial, faults).run();
}

}  // namespace fabscope::conform
