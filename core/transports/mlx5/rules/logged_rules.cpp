// The errors of imported logs. Which came first, and what they have in common, shows only at the
// end.

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "core/base/text.h"
#include "core/logs/log_tracer.h"
#include "core/transports/mlx5/rules/facts.h"
#include "core/transports/mlx5/rules/logged_error.h"
#include "core/transports/mlx5/rules/logged_packets.h"
#include "core/transports/mlx5/rules/rules.h"
#include "core/transports/roce/wire/events.h"

namespace fabscope::mlx5 {
namespace logged {
namespace {

constexpr Rule flushed{
    "mlx5.flushed", Severity::note, "A log reports work requests that were flushed",
    "Once a queue pair is in the error state, all that is queued on it completes with a flush "
    "status. These are consequences, and say nothing of the cause."};
constexpr Rule common_host{
    .name = "mlx5.common-host",
    .severity = Severity::warning,
    .summary = "One host takes part in most of a job's failing pairs",
    .explanation =
        "When a host, its adapter or its link fails, every rank that talks to it reports an error, "
        "and its own log may show nothing. Look at that host first.",
    .leads = true};
constexpr Rule query_refused{
    "mlx5.query-refused", Severity::warning, "The firmware refuses to show a register or a setting",
    "Monitors and ethtool ask for counters and registers that not every adapter has, and the "
    "driver logs each refusal. No queue pair fails of it. The line's pid tells who asks."};

/// The errors of one queue pair, or of one pair of hosts.
struct Group {
  std::vector<const Error*> failures;
  std::vector<const Error*> flushes;
};

class LogRules final : public Judge {
 public:
  explicit LogRules(const Court& court) : Judge(court) {
    constexpr Interest logged = own(Action::observed);
    on(Interest(Action::observed).named(roce::names::imported_packet),
       [this](const Event& event) { packets_.see(event); });
    on(logged.named(error_cqe), [this](const Event& event) { add({Error::Kind::cqe, event}); });
    on(logged.named(nccl_error), [this](const Event& event) { add({Error::Kind::nccl, event}); });
    on(logged.named(wqe), [this](const Event& event) {
      if (!errors_.empty()) errors_.back().add_wqe(event);
    });
    on(logged.named(order_unknown), [this](const Event&) { knows_first_ = false; });
    // A failed command has no one name.
    on(logged, [this](const Event& event) {
      if (event.value(command_status.name)) add({Error::Kind::command, event});
    });
  }

  void finish() override {
    for (const auto& [device, queries] : queries_) report_queries(queries);
    if (errors_.empty()) return;
    packets_.settle(state_);
    for (const Error& error : errors_) {
      Group& group = groups_[key_of(error)];
      if (!error.is_command())
        (error.is_flush() ? group.flushes : group.failures).push_back(&error);
    }
    // A failed command flushes nothing.
    for (const Error& error : errors_) {
      if (!error.is_flush() && first_ == nullptr) first_ = &error;
      if (!error.is_command() && (cause_ == nullptr || (cause_->is_flush() && !error.is_flush())))
        cause_ = &error;
    }
    for (const Error& error : errors_) {
      const Group& group = groups_.at(key_of(error));
      if (!error.is_flush() && (!error.is_from_nccl() || &error == group.failures[0]))
        report_failure(error, group);
      if (error.is_flush() && &error == group.flushes[0]) report_flushes(error, group);
    }
    report_common_host();
  }

 private:
  using Key = std::tuple<ObjectId, ObjectId, std::optional<std::uint64_t>>;

  /// The refused queries of one device.
  struct Queries {
    Error first;
    std::uint64_t count = 0;
  };

  void add(Error error) {
    if (error.is_query())
      ++queries_.try_emplace(error.evidence.object, Queries{error}).first->second.count;
    else
      errors_.push_back(std::move(error));
  }

  void report_queries(const Queries& queries) {
    report(query_refused, queries.first.evidence, queries.first.actor,
           "{}. The log has {} of this device, most likely from a monitor.",
           queries.first.describe(state_), counted(queries.count, "such refusal"));
  }

  [[nodiscard]] std::string order_text(const Error& first) const {
    if (knows_first_) return errors_.size() > 1 ? "This is the first real error in the logs." : "";
    const auto rank_of = [](const Error& it) { return cause_rank(it.number(status.name)); };
    const bool is_cause = std::ranges::any_of(
        errors_, [&](const Error& other) { return rank_of(other) > rank_of(first); });
    return fmt::format("{}{}", order_unknown_text,
                       is_cause ? " This one leads because it can cause the others." : "");
  }

  static Key key_of(const Error& error) {
    return {std::max(error.actor, error.peer_host), std::min(error.actor, error.peer_host),
            error.number(qpn.name)};
  }

  void report_failure(const Error& error, const Group& group) {
    std::vector<std::string> sentences{error.describe(state_) + '.'};
    std::vector<ObjectId> others;
    if (&error == first_) sentences.push_back(order_text(error));
    if (error.is_from_nccl() && group.failures.size() > 1) sentences.push_back(tally_of(group));
    sentences.emplace_back(error.advice());
    sentences.push_back(match_packets(group, others));
    std::erase(sentences, "");
    report(error_completion, error.evidence, error.actor, fmt::to_string(fmt::join(sentences, " ")),
           std::move(others));
  }

  static std::string tally_of(const Group& group) {
    std::map<std::string, std::uint64_t> counts;
    for (const Error* error : group.failures) ++counts[error->cause()];
    std::string text = fmt::format("The pair has {} errors", group.failures.size());
    if (counts.size() > 1)
      for (char lead = ':'; const auto& [cause, count] : counts)
        text += fmt::format("{} {} of {}", std::exchange(lead, ','), count, cause);
    return text + '.';
  }

  /// Hosts with several adapters have several pairs of GIDs, of which a capture may have any.
  std::string match_packets(const Group& group, std::vector<ObjectId>& named) const {
    std::string text;
    for (const auto& errors : {group.failures, group.flushes}) {
      for (const Error* error : errors) {
        const std::string local = error->address(nccl::local_gid);
        const std::string remote = error->address(nccl::remote_gid);
        if (!local.empty() && !remote.empty())
          text = packets_.describe(local, remote, state_, named);
        if (!error->is_from_nccl() || !named.empty()) return text;
      }
    }
    return text;
  }

  void report_flushes(const Error& error, const Group& group) {
    const std::string lead =
        fmt::format("{}: {} with {}", error.place(state_),
                    counted(group.flushes.size(), "completion"), error.cause());
    if (&error != cause_) {
      const Error* cause = group.failures.empty() ? cause_ : group.failures[0];
      report(flushed, error.evidence, error.actor,
             cause->is_flush()
                 ? lead + ", a consequence of an error that is not in the log"
                 : fmt::format("{}, a consequence; {} is at event {}", lead,
                               group.failures.empty() ? "the first error completion, elsewhere,"
                                                      : "its real error",
                               raw(cause->evidence.seq)));
      return;
    }
    std::vector<ObjectId> others;
    const std::string matched = match_packets(group, others);
    report(error_completion, error.evidence, error.actor,
           fmt::format("{}. The log's completions are only flushes, which are a consequence: look "
                       "for the first other error, earlier or in the peer's log.{}{}",
                       error.describe(state_), matched.empty() ? "" : " ", matched),
           std::move(others));
  }

  void report_common_host() {
    struct Share {
      std::size_t pair_count = 0;
      bool has_log = false;
      const Error* first = nullptr;
      std::set<std::string> addresses;
    };
    std::map<ObjectId, Share> shares;
    std::size_t pair_count = 0;
    for (const Error& error : errors_) {
      const Group& group = groups_.at(key_of(error));
      const auto& telling =
          cause_ != nullptr && cause_->is_flush() ? group.flushes : group.failures;
      if (error.peer_host == ObjectId::none || telling.empty() || telling[0] != &error) continue;
      ++pair_count;
      for (const ObjectId host : std::set{error.actor, error.peer_host}) {
        Share& share = shares[host];
        if (share.pair_count++ == 0) share.first = &error;
        share.has_log |= host == error.actor;
        share.addresses.insert(
            error.address(host == error.actor ? nccl::local_gid : nccl::remote_gid));
        if (host != error.actor) share.addresses.insert(error.address(nccl::peer));
      }
    }
    std::vector<ObjectId> ranked;
    for (const auto& [host, share] : shares)
      if (state_.name(host) != unnamed_host) ranked.push_back(host);
    if (pair_count < 2 || ranked.size() < 2) return;
    std::ranges::sort(ranked, std::greater(), [&](ObjectId it) {
      return std::tuple(shares[it].pair_count, !shares[it].has_log, it);
    });
    const Share& most = shares[ranked[0]];
    const Share& next = shares[ranked[1]];
    const auto name = [&](ObjectId host) { return with_addresses(host, shares[host].addresses); };
    // Without GIDs, nothing ties the name under which a host logs to the address that its peers
    // log.
    if (next.pair_count > 1 && most.pair_count + next.pair_count == pair_count &&
        most.has_log != next.has_log &&
        !groups_.contains(
            {std::max(ranked[0], ranked[1]), std::min(ranked[0], ranked[1]), std::nullopt}))
      report(common_host, most.first->evidence, ranked[0],
             "{} or {}, which may be one host, is common to all {} failing host pairs; "
             "look there first",
             name(ranked[0]), name(ranked[1]), pair_count);
    else if (most.pair_count > next.pair_count && 2 * most.pair_count > pair_count)
      report(common_host, most.first->evidence, ranked[0],
             "{} is common to {} {} failing host pairs; look there first", name(ranked[0]),
             most.pair_count == pair_count ? "all" : fmt::format("{} of the", most.pair_count),
             pair_count);
  }

  [[nodiscard]] std::string with_addresses(ObjectId host,
                                           const std::set<std::string>& addresses) const {
    constexpr std::size_t max_shown = 4;
    const std::string name = state_.name(host);
    std::vector<std::string> shown;
    for (const std::string& address : addresses)
      if (!address.empty() && address != name && shown.size() < max_shown) shown.push_back(address);
    return shown.empty() ? name : fmt::format("{} ({})", name, fmt::join(shown, ", "));
  }

  std::deque<Error> errors_;
  std::map<ObjectId, Queries> queries_;
  bool knows_first_ = true;
  PacketIndex packets_;
  std::map<Key, Group> groups_;
  const Error* first_ = nullptr;  ///< That is no flush.
  const Error* cause_ = nullptr;  ///< The first real completion, or failing that the first flush.
};

}  // namespace
}  // namespace logged

RuleSet log_rules() {
  using namespace logged;
  return {{&flushed, &common_host, &query_refused}, make_judge<LogRules>};
}

}  // namespace fabscope::mlx5
