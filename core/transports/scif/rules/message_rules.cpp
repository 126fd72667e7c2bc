// What each node message may say, and to whom.

#include <algorithm>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule no_handler{
    "scif.no-handler", Severity::error, "A node gets an opcode for which it has no handler",
    "Upstream logs \"Unknown message\" and halts. The two ends may run different releases, whose "
    "numbers differ, or the ring may be out of step. The reference skips the message.",
    Premise::honest_peers};
constexpr Rule bad_payload{
    "scif.bad-payload", Severity::error, "A message carries a value that its receiver cannot take",
    "A node id above 256, a WAIT without bit 30, a FREE_VIRT that is not for a registration, a "
    "removal for maintenance, an SMPT entry above 31 or a TEST out of turn. Upstream halts on "
    "most of them, or indexes past an array; the reference skips or refuses the message.",
    Premise::honest_peers};
constexpr Rule bad_start{
    "scif.bad-start", Severity::error, "A message is sent before its link is up, or after",
    "INIT comes first in each direction between a host and a card, and only if their versions "
    "agree. Only INIT and EXIT go to a node that is neither RUNNING nor SLEEPING."};
constexpr Rule stale_handle{
    "scif.stale-handle", Severity::error, "A message names an object that is not there",
    "The handle or queue pair address is unknown, freed, of another kind, or belongs to another "
    "connection. Upstream's handles are pointers that it follows unchecked; the reference skips or "
    "refuses the message.",
    Premise::honest_peers};
constexpr Rule ring_full{
    "scif.ring-full", Severity::warning, "A message is lost to a full node ring",
    "The receiver took no message for three seconds, or went away meanwhile. Nothing is ever "
    "resent, so a request that this answered goes unanswered."};

bool has_handler(std::uint64_t uop, bool on_host, bool tests) {
  constexpr std::array<std::uint64_t, 6> host_only{42, 43, 45, 46, 50, 58};
  constexpr std::array<std::uint64_t, 5> card_only{49, 51, 56, 57, 59};
  if (uop == 0 || (uop >= 38 && uop <= 41) || (uop >= 52 && uop <= 55) || uop > (tests ? 62U : 61U))
    return false;
  return on_host ? std::ranges::count(card_only, uop) == 0
                 : std::ranges::count(host_only, uop) == 0;
}

/// A payload word that names an object of its receiver.
struct Naming {
  Opcode uop;
  std::size_t slot;
  Part part;
};

constexpr auto namings = std::to_array<Naming>({
    {Opcode::cnct_gnt, 0, Part::endpoint},
    {Opcode::cnct_gntack, 0, Part::endpoint},
    {Opcode::cnct_gntnack, 0, Part::endpoint},
    {Opcode::cnct_rej, 0, Part::endpoint},
    {Opcode::term_ack, 0, Part::endpoint},
    {Opcode::discnct, 1, Part::endpoint},
    {Opcode::discnt_ack, 0, Part::endpoint},
    {Opcode::client_sent, 0, Part::endpoint},
    {Opcode::client_rcvd, 0, Part::endpoint},
    {Opcode::alloc_req, 0, Part::endpoint},
    {Opcode::free_virt, 1, Part::peer_window},
    {Opcode::register_, 0, Part::endpoint},
    {Opcode::register_, 1, Part::peer_window},
    {Opcode::register_ack, 2, Part::self_window},
    {Opcode::register_nack, 2, Part::self_window},
    {Opcode::unregister, 0, Part::peer_window},
    {Opcode::unregister_ack, 1, Part::self_window},
    {Opcode::unregister_nack, 1, Part::self_window},
    {Opcode::munmap, 0, Part::self_window},
    {Opcode::mark, 0, Part::endpoint},
    {Opcode::wait, 0, Part::endpoint},
    {Opcode::sig_local, 0, Part::endpoint},
    {Opcode::sig_remote, 0, Part::endpoint},
    {Opcode::proxy_dma, 0, Part::endpoint},
    {Opcode::proxy_ordered_dma, 0, Part::endpoint},
});

/// What is wrong with the payload, or nothing.
std::string_view payload_problem(const Message& message) {
  const auto [p0, p1, p2, p3] = message.payload;
  const std::uint64_t removal = p1 & UINT32_MAX;
  bool names_node = false;
  switch (message.uop) {
    case Opcode::wait: return (p2 & remote_fence) == 0 ? "a mark without bit 30" : "";
    case Opcode::free_virt: return p3 != raw(Opcode::register_) ? "a purpose other than 14" : "";
    case Opcode::smpt_set: return p1 >= smpt_entries ? "an entry outside the table" : "";
    case Opcode::node_remove:
      if (removal > raw(DisconnectType::lost_node))
        return "a type of removal that halts the receiver";
      names_node = removal == raw(DisconnectType::lost_node);
      break;
    case Opcode::node_create_dep:
    case Opcode::node_destroy_dep:
    case Opcode::node_wake_up:
    case Opcode::node_wake_up_ack:
    case Opcode::node_wake_up_nack:
    case Opcode::node_connect:
    case Opcode::node_connect_nack: names_node = true; break;
    default: break;
  }
  const std::uint64_t highest =
      std::max({names_node ? p0 : 0, raw(message.src.node), raw(message.dst.node)});
  return highest > max_node_id ? "a node id above 256" : "";
}

class MessageRules final : public Judge {
 public:
  explicit MessageRules(const Court& court) : Judge(court) {
    on(own(Action::dropped).named(names::nodemsg), &MessageRules::report_loss);
    on(own(Action::mapped).named(names::qp), &MessageRules::note_queue_pair);
    on(own(Action::unmapped), &MessageRules::forget_queue_pair);
    on(own(Action::destroyed), [this](const Event& event) { ends_.erase(event.object); });
    on(node_message_sent, &Facts::passage, &MessageRules::check_sending);
    on(node_message_delivered, &Facts::passage, &MessageRules::check_delivery);
  }

 private:
  struct End {
    bool has_sent = false;
    std::uint64_t test_count = 0;
    /// Endpoints whose DISCNT_ACK is still to come. Close does not wait for it for ever, and until
    /// then the peer may name them.
    std::multiset<Handle> leaving;
  };

  void report_loss(const Event& event) const {
    if (event.bytes.size() == message_size)
      report(ring_full, event, "{} finds no room in the ring to {}",
             opcode_text(Message::decode(event.bytes).uop), state_.name(event.object));
  }

  void note_queue_pair(const Event& event) {
    forget_queue_pair(event);
    queue_pairs_[event.object] =
        queue_pair_places_.emplace(event.actor, event.as<MappingCreation>().address);
  }

  void forget_queue_pair(const Event& event) {
    if (const auto entry = queue_pairs_.extract(event.object); !entry.empty())
      queue_pair_places_.erase(entry.mapped());
  }

  void check_sending(const Event& event, const Facts::Passage& passage) {
    const Message& message = passage.message;
    End& end = ends_[event.object];
    check_start(event, passage, std::exchange(end.has_sent, true));
    if (message.uop == Opcode::discnct) end.leaving.insert(message.handle(0));
    const bool from_card = passage.node != raw(host_node);
    const bool offers_first =
        from_card && (message.uop == Opcode::init || message.uop == Opcode::node_add_ack);
    if (!offers_first && message.uop != Opcode::cnct_req && message.uop != Opcode::cnct_gnt) return;
    const std::pair offered{passage.driver, message.payload[offers_first ? 0 : 1]};
    if (!queue_pair_places_.contains(offered))
      report(stale_handle, event, "{} offers {:#x}, where its sender has no queue pair",
             opcode_text(message.uop), offered.second);
  }

  void check_delivery(const Event& event, const Facts::Passage& passage) {
    const Message& message = passage.message;
    End& end = ends_[event.object];
    const bool on_host = passage.node == raw(host_node);
    std::string_view problem = payload_problem(message);
    if (message.uop == Opcode::test && message.payload[0] != end.test_count++ &&
        facts_.intact(passage.link))
      problem = "a counter out of turn";
    if (!has_handler(raw(message.uop), on_host, facts_.drivers.at(passage.driver).tests))
      blame_sender(no_handler, event, passage, on_host ? "reaches the host" : "reaches a card");
    else if (!problem.empty())
      blame_sender(bad_payload, event, passage, fmt::format("carries {}", problem));
    else if (facts_.intact(passage.link))
      check_handles(event, passage, end);
    if (const auto left = end.leaving.find(message.handle(0));
        message.uop == Opcode::discnt_ack && left != end.leaving.end())
      end.leaving.erase(left);
  }

  void blame_sender(const Rule& rule, const Event& event, const Facts::Passage& passage,
                    std::string_view what) const {
    report(rule, {event.seq, event.object}, passage.opposite, "{} from node {} {}",
           opcode_text(passage.message.uop), passage.other_node, what);
  }

  void check_start(const Event& event, const Facts::Passage& passage, bool has_sent) const {
    const Opcode uop = passage.message.uop;
    const Facts::Peer* peer = facts_.peer_of(passage.driver, passage.other_node);
    const Facts::Driver* other = entry_or_null(facts_.drivers, passage.opposite);
    if (peer == nullptr || other == nullptr) return;
    const bool with_host = (passage.node == 0) != (passage.other_node == 0);
    std::string_view problem;
    if (!has_sent && with_host && uop != Opcode::init)
      problem = "before INIT";
    else if (uop == Opcode::init && other->version != facts_.drivers.at(passage.driver).version)
      problem = "although the versions differ";
    else if (uop != Opcode::init && uop != Opcode::exit && !peer->alive())
      problem = "while it is not running";
    if (!problem.empty())
      report(bad_start, event, "{} is sent to node {} {}", opcode_text(uop), passage.other_node,
             problem);
  }

  void check_handles(const Event& event, const Facts::Passage& passage, const End& end) const {
    for (const auto& [uop, slot, part] : namings) {
      const Handle handle = passage.message.handle(slot);
      if (uop != passage.message.uop) continue;
      if (part == Part::endpoint &&
          (end.leaving.contains(handle) || facts_.orphans.contains({passage.link, handle})))
        continue;
      const ObjectId object = facts_.named(passage.driver, handle);
      const Facts::Window* window = entry_or_null(facts_.windows, object);
      const Facts::Endpoint* endpoint =
          entry_or_null(facts_.endpoints, window == nullptr ? object : window->endpoint);
      if (endpoint == nullptr || endpoint->link != passage.link ||
          part != (window == nullptr ? Part::endpoint : window->part))
        blame_sender(stale_handle, event, passage,
                     fmt::format("names {:#x}, which is no {} of that link", raw(handle),
                                 word_at(PartField::spec.words, raw(part))));
    }
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, End> ends_;
  using Places = std::multiset<std::pair<ObjectId, std::uint64_t>>;  ///< Drivers and addresses.
  Places queue_pair_places_;
  std::map<ObjectId, Places::iterator> queue_pairs_;
};

}  // namespace

RuleSet message_rules() {
  return {{&no_handler, &bad_payload, &bad_start, &stale_handle, &ring_full},
          make_judge<MessageRules>,
          transport_name};
}

}  // namespace fabscope::scif
