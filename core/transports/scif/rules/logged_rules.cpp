// A driver's message trace shows one node's side of its rings, and may start or end anywhere.
// Opcodes go by name here, since the two flavours number them differently.

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"
#include "core/transports/scif/wire/logged.h"
#include "core/transports/scif/wire/message.h"

namespace fabscope::scif {
namespace {

constexpr Rule logged_failure{
    "scif.logged-failure", Severity::warning, "A log shows a refused request",
    "The protocol allows it, but a caller got an error. A refused connection means that nothing "
    "listens on the port, or that its backlog is full."};
constexpr Rule node_lost{
    "scif.node-lost", Severity::error, "A log shows that a node was lost",
    "It did not answer the watchdog, and had not said that it would leave. All its connections "
    "are dead. Look at that card's own log."};
constexpr Rule log_ends_early{
    .name = "scif.log-ends-early",
    .severity = Severity::note,
    .summary = "A log ends before a request has its reply",
    .explanation =
        "The reply may have come later. If the caller hung, this is what it waits for: look in the "
        "other node's log for the request.",
    .inconclusive = true};

struct LoggedExchange {
  std::string_view request;
  std::size_t key;  ///< The payload word that the reply repeats.
  std::array<std::string_view, 3> replies;
  std::size_t reply_key;
  /// The reply's first word is an endpoint.
  bool names_endpoint = true;
};

/// Stands for the number of the card.
constexpr std::size_t card_key = 4;

constexpr auto logged_exchanges = std::to_array<LoggedExchange>({
    {"CNCT_REQ", 0, {"CNCT_GNT", "CNCT_REJ", "TERM_ACK"}, 0},
    {"CNCT_GNT", 2, {"CNCT_GNTACK", "CNCT_GNTNACK"}, 0},
    {"DISCNCT", 0, {"DISCNT_ACK"}, 0},
    {"ALLOC_REQ", 2, {"ALLOC_GNT", "ALLOC_REJ"}, 2, false},
    {"ALLOC_GNT", 0, {"REGISTER", "FREE_VIRT"}, 1},
    {"REGISTER", 2, {"REGISTER_ACK", "REGISTER_NACK"}, 2},
    {"UNREGISTER", 1, {"UNREGISTER_ACK", "UNREGISTER_NACK"}, 1},
    {"MARK", 1, {"MARK_ACK", "MARK_NACK"}, 1},
    {"WAIT", 1, {"WAIT_ACK", "WAIT_NACK"}, 1},
    {"SIG_LOCAL", 3, {"SIG_ACK", "SIG_NACK"}, 3},
    {"NODE_REMOVE", 3, {"NODE_REMOVE_ACK"}, 3, false},
    {"NODE_WAKE_UP", 0, {"NODE_WAKE_UP_ACK", "NODE_WAKE_UP_NACK"}, 0, false},
    {"NODE_ALIVE", card_key, {"NODE_ALIVE_ACK"}, card_key, false},
    {"GET_NODE_INFO", 3, {"GET_NODE_INFO"}, 3, false},
});

/// The rules that a log can break as well as a run.
const Rule& shared_rule(std::string_view name) {
  static const std::array sets{message_rules(), reply_rules()};
  auto all = sets | std::views::transform(&RuleSet::rules) | std::views::join;
  return **std::ranges::find(all, name, &Rule::name);
}

class LoggedRules final : public Judge {
 public:
  explicit LoggedRules(const Court& court) : Judge(court) {
    on(own(Kind::message).named(logged::unknown_message), &LoggedRules::report_unknown);
    on(own(Kind::message).named(logged::message), &LoggedRules::check_line);
  }

  void finish() override {
    // A caller's own timeout. Until it has passed, a reply is merely slow.
    constexpr std::chrono::seconds patience{30};
    for (const auto& [node, log] : logs_) {
      for (const auto& [key, request] : log.open) {
        const auto& [was_sent, name, word] = key;
        const std::string lead = fmt::format("the {} for {:#x} that was {} has no reply", name,
                                             word, was_sent ? "sent" : "received");
        // A listener may leave a request queued for as long as it likes.
        if (log.end - request.time > patience && request.seq > log.last_departure &&
            name != "CNCT_REQ")
          report(shared_rule("scif.unanswered"), {request.seq, node}, node,
                 lead + ", though the log goes on for more than 30 s");
        else
          report(log_ends_early, {request.seq, node}, node, lead + " by the end of the log");
      }
    }
  }

 private:
  struct Line {
    const Event& event;
    const Message& message;
    std::string_view name;

    [[nodiscard]] bool was_sent() const { return event.action == Action::sent; }
    [[nodiscard]] bool is_mainline() const { return event.layout == logged::mainline_layout; }
  };
  struct Request {
    Seq seq;
    Time time;
  };
  /// Whether it was sent or received, its name, and the word that its reply repeats.
  using RequestKey = std::tuple<bool, std::string_view, std::uint64_t>;
  struct Log {
    std::multimap<RequestKey, Request> open;
    std::set<RequestKey> answered;
    std::set<std::uint64_t> endpoints;  ///< Those whose whole life is in the log.
    bool from_boot = false;
    std::uint64_t message_count = 0;
    Seq last_departure = Seq::none;
    Time end{};
  };

  void report_unknown(const Event& event) const {
    report(shared_rule("scif.no-handler"), event, "opcode {} has no handler on this node",
           *event.by_name<logged::UnknownLine>().uop);
  }

  void check_line(const Event& event) {
    if (event.bytes.size() != message_size) return;
    const Message decoded = Message::decode(event.bytes);
    const Line seen{event, decoded, logged::opcode_name(event.layout, raw(decoded.uop))};
    Log& log = logs_[event.actor];
    log.end = event.time;
    check_message(seen);
    check_failure(seen, log);
    for (const LoggedExchange& exchange : logged_exchanges) follow(exchange, seen, log);
    if (seen.name == "INIT" && log.message_count == 0) log.from_boot = true;
    if (seen.name == "CNCT_REQ" || seen.name == "CNCT_GNT")
      log.endpoints.insert(decoded.payload[seen.name == "CNCT_REQ" ? 0 : 2]);
    ++log.message_count;
  }

  void check_message(const Line& seen) {
    constexpr std::uint64_t mainline_remote_fence = 1U << 31U;
    const std::string_view state =
        seen.event.has<logged::MessageLine>()
            ? word_at(decltype(logged::MessageLine::remote_state)::spec.words,
                      seen.event.as<logged::MessageLine>().remote_state)
            : "";
    if (seen.name.empty() && !seen.was_sent())
      report(shared_rule("scif.no-handler"), seen.event, "opcode {} has no handler on any node",
             raw(seen.message.uop));
    if (seen.was_sent() && !state.empty() && state != "RUNNING" && state != "SLEEPING" &&
        seen.name != "INIT" && seen.name != "EXIT")
      report(shared_rule("scif.bad-start"), seen.event, "{} is sent to a node that is {}",
             seen.name, state);
    if (seen.name == "WAIT" && (seen.message.payload[2] &
                                (seen.is_mainline() ? mainline_remote_fence : remote_fence)) == 0)
      report(shared_rule("scif.bad-payload"), seen.event,
             "WAIT has the mark {:#x}, without the bit of a remote fence", seen.message.payload[2]);
  }

  void check_failure(const Line& seen, Log& log) {
    const Message& content = seen.message;
    const bool lost = seen.name == "NODE_REMOVE" && (seen.is_mainline() || content.payload[1] == 1);
    if (lost || seen.name == "EXIT") log.last_departure = seen.event.seq;
    // A window that is still mapped is refused too, but its caller gets no error.
    const bool refusal = (seen.name.ends_with("NACK") || seen.name.ends_with("_REJ")) &&
                         seen.name != "UNREGISTER_NACK";
    // The host tells every node, itself included.
    if (lost && !seen.is_mainline() &&
        std::exchange(last_lost_, content.payload[0]) != content.payload[0])
      report(node_lost, seen.event, "node {} is lost, and its connections with it",
             content.payload[0]);
    if (seen.name == "INIT") last_lost_.reset();
    // A card that said it would leave is removed in the same way.
    if (seen.name == "EXIT") last_lost_ = raw(content.src.node);
    if (refusal)
      report(logged_failure, seen.event, "a request is refused with {} for {:#x}", seen.name,
             content.payload[0]);
  }

  static std::uint64_t key_word(const LoggedExchange& exchange, const Line& seen,
                                std::size_t index) {
    if (index == card_key)
      return raw(seen.name == exchange.request ? seen.message.dst.node : seen.message.src.node);
    return seen.message
        .payload[seen.is_mainline() && exchange.request == "NODE_REMOVE" ? 0 : index];
  }

  void follow(const LoggedExchange& exchange, const Line& seen, Log& log) {
    const bool informs = seen.name == "GET_NODE_INFO" && seen.message.src.node == host_node &&
                         seen.message.dst.node != host_node;
    if ((seen.name == "SIG_REMOTE" ? "SIG_LOCAL" : seen.name) == exchange.request && !informs) {
      log.open.emplace(
          RequestKey{seen.was_sent(), exchange.request, key_word(exchange, seen, exchange.key)},
          Request{seen.event.seq, seen.event.time});
      return;
    }
    if (seen.name.empty() || std::ranges::count(exchange.replies, seen.name) == 0) return;
    const std::uint64_t word = key_word(exchange, seen, exchange.reply_key);
    const RequestKey key{!seen.was_sent(), exchange.request, word};
    if (const auto found = log.open.lower_bound(key);
        found != log.open.end() && found->first == key) {
      log.open.erase(found);
      log.answered.insert(key);
    } else if (log.from_boot || log.answered.contains(key) ||
               (exchange.names_endpoint && log.endpoints.contains(seen.message.payload[0]))) {
      // Otherwise it may have been asked for before the log began.
      report(shared_rule("scif.reply-unasked"), seen.event, "{} for {:#x} answers no open {}",
             seen.name, word, exchange.request);
    }
  }

  std::map<ObjectId, Log> logs_;
  std::optional<std::uint64_t> last_lost_;
};

}  // namespace

RuleSet logged_rules() {
  return {{&logged_failure, &node_lost, &log_ends_early}, make_judge<LoggedRules>, transport_name};
}

}  // namespace fabscope::scif
