#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

constexpr Rule config_syntax{
    "btl.config-syntax", Severity::error, "A record of a configuration file is incomplete",
    "Its second name is missing, on another line or of the wrong kind. Upstream aborts the "
    "process; the reference fails the lookup."};
constexpr Rule config_cut_short{
    "btl.config-cut-short", Severity::warning, "A record hides the rest of a configuration file",
    "A record that starts with the wrong kind of name ends the lookup without a word. The usual "
    "cause is a CPU number above 9: 'host:10' reads as a host and a device."};
constexpr Rule no_endpoint{
    "btl.no-endpoint", Severity::warning, "Start-up leaves a side without an endpoint",
    "MPI would go on with a slower transport, or with none. The message gives the reason."};
constexpr Rule short_fifo{
    "btl.short-fifo", Severity::warning, "A FIFO is shorter than the pools can fill",
    "Unread ACKs hold no credit, so only the pools' limits keep a FIFO from overflowing. "
    "recv_queue_len has to be at least 4 x free_list_max."};
constexpr Rule queue_mismatch{
    "btl.queue-mismatch", Severity::error, "The two sides have different FIFO lengths",
    "recv_queue_len also places the fragment area, so each side looks for fragments where the "
    "other did not put them. Nothing in the protocol compares the two values."};

constexpr auto obstacle_texts = std::to_array<std::string_view>(
    {"a module has only one endpoint, once",
     "the affinity mask or the local resources file disables the component",
     "the peer is on the same node, or none of its devices is wired to this one",
     "the device cannot be opened or mapped",
     "recv_queue_len is not a power of two from 2 up that fits in the SMA",
     "recv_queue_len is less than 4 x free_list_max",
     "first_frag_size is less than a header, or more than max_send_size",
     "the first block of a pool cannot be allocated"});

class SetupRules final : public Judge {
 public:
  explicit SetupRules(const Court& court) : Judge(court) {
    on(own(Action::delivered).named(names::lookup), &Facts::side_of, &SetupRules::check_lookup);
    on(own(Action::dropped).named(names::start), &Facts::side_of, &SetupRules::report_obstacle);
    on(own(Action::changed).named(names::active), &Facts::side_of, &SetupRules::check_lengths);
  }

 private:
  void report_obstacle(const Event& event, const Side& side) {
    const std::uint64_t obstacle = event.as<InitRefusal>().obstacle.bits;
    if (obstacle < obstacle_texts.size())
      report(no_endpoint, event, facts_.caller_of(event), "{} has no new endpoint: {}",
             state_.name(side.device), obstacle_texts[obstacle]);
  }

  void check_lookup(const Event& event, const Side& /*side*/) {
    const auto lookup = event.as<LookupResult>();
    const auto charge = [&](const Rule& rule, std::string_view problem) {
      report(rule, event, facts_.caller_of(event), "line {} of the {} resources file {}",
             *lookup.line, event.layout == local_file_layout ? "local" : "remote", problem);
    };
    if (lookup.outcome == Lookup::Outcome::syntax_error)
      charge(config_syntax, "lacks a proper second name");
    if (lookup.outcome == Lookup::Outcome::cut_short)
      charge(config_cut_short, "starts with the wrong kind of name, so the lookup ends there");
  }

  void check_lengths(const Event& event, const Side& side) {
    // It becomes active again when it is introduced to its peer.
    if (event.object != side.endpoint || state_.find(event.object)->state == names::active) return;
    const Side& peer = *side.peer;
    if (side.undersized())
      report(short_fifo, event, side.starter, "{} has {} slots, but its pools have {}",
             state_.name(side.endpoint), side.slots,
             side.pool_limit == 0 ? "no limit"
                                  : fmt::format("a limit that needs {}", 4 * side.pool_limit));
    if (peer.was_open && peer.slots != side.slots)
      report(queue_mismatch, event, side.starter,
             fmt::format("{} has {} slots, but its peer has {}", state_.name(side.endpoint),
                         side.slots, peer.slots),
             {peer.endpoint});
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet setup_rules() {
  return {{&config_syntax, &config_cut_short, &no_endpoint, &short_fifo, &queue_mismatch},
          make_judge<SetupRules>,
          transport_name};
}

}  // namespace fabscope::btl
