// Requests and their replies.

#include <algorithm>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule reply_unasked{
    "scif.reply-unasked", Severity::error, "A reply answers no request, or one that was answered",
    "Each request gets exactly one reply, with the request's handle. A second one reaches a waiter "
    "that is gone: upstream writes through its pointer, the reference skips the message.",
    Premise::honest_peers};
constexpr Rule unanswered{
    "scif.unanswered", Severity::error, "A request between two live nodes gets no reply",
    "Nothing is ever resent, so upstream's caller waits for as long as the peer lives. The "
    "reference gives up after four timeouts, with -ENODEV.",
    Premise::honest_peers};
constexpr Rule sleeps_in_use{
    "scif.sleeps-in-use", Severity::error, "A node is put to sleep while another uses it",
    "A call that waits for the node's reply holds a reference to it, and a mapping of its memory "
    "makes a dependency. Either must refuse the round, or loads from that memory hang the reader.",
    Premise::honest_peers};
constexpr Rule dependency_order{
    "scif.dependency-order", Severity::error, "A dependency is created or destroyed twice in a row",
    "The host keeps one flag for each pair of nodes, not a count, so NODE_CREATE_DEP and "
    "NODE_DESTROY_DEP must alternate.",
    Premise::honest_peers};

/// The slot that stands for no payload word: any reply matches.
constexpr std::size_t no_key = 4;

struct Exchange {
  Opcode request;
  std::size_t key;
  std::array<Opcode, 3> replies;
  std::size_t reply_key;
};

constexpr auto exchanges = [] {
  using enum Opcode;
  return std::to_array<Exchange>({
      {cnct_req, 0, {cnct_gnt, cnct_rej, term_ack}, 0},
      {cnct_gnt, 2, {cnct_gntack, cnct_gntnack}, 0},
      {discnct, 0, {discnt_ack}, 0},
      {alloc_req, 2, {alloc_gnt, alloc_rej}, 2},
      {alloc_gnt, 0, {register_, free_virt}, 1},
      {register_, 2, {register_ack, register_nack}, 2},
      {unregister, 1, {unregister_ack, unregister_nack}, 1},
      {mark, 1, {mark_ack, mark_nack}, 1},
      {wait, 1, {wait_ack, wait_nack}, 1},
      {sig_local, 3, {sig_ack, sig_nack}, 3},
      {node_remove, 3, {node_remove_ack}, 3},
      {node_wake_up, 0, {node_wake_up_ack, node_wake_up_nack}, 0},
      {node_alive, no_key, {node_alive_ack}, no_key},
      {get_node_info, 3, {get_node_info}, 3},
  });
}();

class ReplyRules final : public Judge {
 public:
  explicit ReplyRules(const Court& court) : Judge(court) {
    on(own(Action::changed).named(device_state_names[raw(DeviceState::sleeping)]), &Facts::peer,
       &ReplyRules::check_sleep);
    on(own(Action::destroyed).about(ObjectType::port),
       [this](const Event&) { forget_dead_links(); });
    on(node_message_sent, &Facts::passage, &ReplyRules::check_sending);
    on(node_message_delivered, &Facts::passage, &ReplyRules::note_dependency);
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &ReplyRules::check_unanswered);
  }

 private:
  struct Key {
    std::uint64_t link;
    ObjectId asker;
    Opcode uop;
    std::uint64_t word;

    auto operator<=>(const Key&) const = default;
  };
  struct Asking {
    Seq seq;
    ObjectId port;
    ObjectId receiver;
    ObjectId endpoint;
  };
  struct Dependency {
    std::uint64_t link;
    ObjectId driver;
    std::uint64_t node;

    auto operator<=>(const Dependency&) const = default;
  };

  void check_sending(const Event& event, const Facts::Passage& passage) {
    if (!facts_.intact(passage.link)) return;
    const Message& message = passage.message;
    const Opcode uop = message.uop == Opcode::sig_remote ? Opcode::sig_local : message.uop;
    const auto word = [&](std::size_t slot) { return slot == no_key ? 0 : message.payload[slot]; };
    const bool informs = uop == Opcode::get_node_info && passage.node == raw(host_node);
    for (const Exchange& exchange : exchanges) {
      if (uop == exchange.request && !informs)
        open_.emplace(Key{passage.link, passage.driver, uop, word(exchange.key)},
                      Asking{event.seq, event.object, passage.opposite, passage.endpoint});
      else if (uop != Opcode::bad && std::ranges::count(exchange.replies, uop) != 0)
        answer(event, passage,
               {passage.link, passage.opposite, exchange.request, word(exchange.reply_key)});
    }
    if (uop == Opcode::node_create_dep || uop == Opcode::node_destroy_dep) {
      const Dependency dependency{passage.link, passage.driver, message.payload[0]};
      if (uop == Opcode::node_create_dep ? !declared_.insert(dependency).second
                                         : declared_.erase(dependency) == 0)
        report(dependency_order, event, "{} for node {} comes out of turn", opcode_text(uop),
               message.payload[0]);
    }
  }

  void note_dependency(const Event& /*event*/, const Facts::Passage& passage) {
    const Dependency dependency{passage.link, passage.driver, passage.message.payload[0]};
    if (passage.message.uop == Opcode::node_create_dep) known_to_host_.insert(dependency);
    if (passage.message.uop == Opcode::node_destroy_dep) known_to_host_.erase(dependency);
  }

  void check_unanswered(const Event& event, const Facts& /*facts*/) {
    forget_dead_links();
    for (const auto& [key, asking] : std::exchange(open_, {}))
      report(unanswered, {event.seq, asking.port}, asking.receiver,
             "the {} that {} sent at event {} has no reply", opcode_text(key.uop),
             state_.name(key.asker), raw(asking.seq));
  }

  void forget_dead_links() {
    const auto dead = [this](const auto& it) { return !facts_.intact(it.link); };
    std::erase_if(open_, [&](const auto& entry) { return dead(entry.first); });
    std::erase_if(declared_, dead);
    std::erase_if(known_to_host_, dead);
  }

  void answer(const Event& event, const Facts::Passage& passage, const Key& key) {
    if (const auto found = open_.find(key); found != open_.end())
      open_.erase(found);
    else
      report(reply_unasked, event, "{} for {:#x} answers no open {}",
             opcode_text(passage.message.uop), key.word, opcode_text(key.uop));
  }

  void check_sleep(const Event& event, const Facts::Peer& peer) {
    if (peer.state != DeviceState::running) return;
    forget_dead_links();
    const auto depends = [&](const Dependency& it) {
      return it.driver == peer.driver && it.node == peer.node;
    };
    const bool waits = std::ranges::any_of(open_, [&](const auto& entry) {
      const Facts::Endpoint* endpoint = entry_or_null(facts_.endpoints, entry.second.endpoint);
      return entry.first.link == peer.link && entry.first.asker == peer.driver &&
             entry.first.uop != Opcode::alloc_gnt && endpoint != nullptr &&
             endpoint->state != EndpointState::zombie;
    });
    if (waits || std::ranges::any_of(declared_, depends) ||
        std::ranges::any_of(known_to_host_, depends))
      report(sleeps_in_use, event, "node {} goes to sleep while {}", peer.node,
             waits ? "a call waits for its reply" : "its memory is mapped");
  }

  const Facts& facts_ = facts<Facts>();
  std::multimap<Key, Asking> open_;
  std::set<Dependency> declared_;
  std::set<Dependency> known_to_host_;
};

}  // namespace

RuleSet reply_rules() {
  return {{&reply_unasked, &unanswered, &sleeps_in_use, &dependency_order},
          make_judge<ReplyRules>,
          transport_name};
}

}  // namespace fabscope::scif
