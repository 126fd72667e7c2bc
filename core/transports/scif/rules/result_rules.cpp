// Whether a call had a reason to fail, or a right to succeed.

#include "core/rules/general/strikes.h"
#include "core/scenario/errno_names.h"
#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule needless_error{
    "scif.needless-error", Severity::error, "A call fails, and nothing explains that",
    "It lacks memory although no allocation was left to fail; or it finds no connection, node or "
    "window although both ends were connected throughout and the windows are listed. One failed "
    "allocation explains one failed call."};
constexpr Rule needless_loss{
    "scif.needless-loss", Severity::error, "The watchdog gives up a card that was never silent",
    "No card has hung, stalled or died, and no message was lost. All its connections die."};
constexpr Rule dead_endpoint{
    "scif.dead-endpoint", Severity::error, "A call succeeds on an endpoint that is dead",
    "An endpoint from before any reset of its own node gives -ENODEV for good, and one that is "
    "disconnected can only be read empty and closed.",
    Premise::honest_peers};

constexpr std::array copies{names::writeto, names::readfrom, names::vwriteto, names::vreadfrom};
constexpr auto connected_calls = std::to_array<std::string_view>(
    {names::register_memory, names::unregister, "scif.mmap", "scif.send"});
constexpr auto other_calls = std::to_array<std::string_view>(
    {"scif.bind", "scif.listen", names::connect, "scif.accept", "scif.recv"});

bool is_among(std::span<const std::string_view> calls, std::string_view call) {
  return std::ranges::count(calls, call) != 0;
}

bool needs_connection(std::string_view call) {
  return is_among(copies, call) || is_among(connected_calls, call);
}

class ResultRules final : public Judge {
 public:
  explicit ResultRules(const Court& court) : Judge(court) {
    on(own(Action::called), &Facts::endpoint, &ResultRules::begin);
    on(own(Action::returned), &ResultRules::check_result);
    on(own(Action::changed), &Facts::peer, &ResultRules::note_node);
    on(own(Action::dropped).named(names::nodemsg), [this](const Event&) { was_silent_ = true; });
    on(Action::injected, &ResultRules::check_fault);
  }

 private:
  struct OpenCall {
    EndpointState state = EndpointState::closed;
    bool is_outlived = false;
    bool may_lack_memory = false;  ///< It is too large, or its memory is borrowed.
    bool has_windows = false;      ///< It is a copy, and all of its ranges are listed.
  };

  void begin(const Event& event, const Facts::Endpoint& endpoint) {
    if (!needs_connection(event.name) && !is_among(other_calls, event.name)) return;
    const auto arguments = event.by_name<CopyArguments>();
    const bool is_virtual = event.name == names::vwriteto || event.name == names::vreadfrom;
    const Object* object = state_.find(event.object);
    has_unregistered_ = has_unregistered_ || event.name == names::unregister;
    calls_[event.thread] = {
        .state = endpoint.state,
        .is_outlived = object != nullptr && entry_or(resets_, endpoint.driver) > object->created,
        .may_lack_memory = arguments.size > max_pages * page_size ||
                           is_borrowed(state_, event.by_name<BufferArguments>().buffer),
        .has_windows =
            is_among(copies, event.name) &&
            is_listed(event.object, Part::peer_window, arguments.remote_offset, arguments.size) &&
            (is_virtual ||
             is_listed(event.object, Part::self_window, arguments.local_offset, arguments.size))};
  }

  [[nodiscard]] bool is_listed(ObjectId endpoint, Part part, std::uint64_t offset,
                               std::uint64_t size) const {
    std::uint64_t reached = offset;
    for (const auto& [id, window] : facts_.listed(endpoint, part, offset, size))
      if (window->offset <= reached) reached = window->offset + window->size();
    return size != 0 && reached - offset >= size;
  }

  void note_node(const Event& event, const Facts::Peer& peer) {
    const auto state = state_named<DeviceState>(device_state_names, event.name);
    if (!peer.alive() || state == DeviceState::running) return;
    has_node_left_ = true;
    if (state == DeviceState::stopped && peer.node == facts_.drivers.at(peer.driver).node)
      resets_[peer.driver] = event.seq;
  }

  void check_fault(const Event& event) {
    was_silent_ =
        was_silent_ || strikes_.has_outage || event.name == "hang" || event.name == names::hold_dma;
    const auto* thread = state_.find<ThreadState>(event.thread);
    const bool is_asked_for = thread != nullptr && !thread->frames.empty();
    if (event.name == "lost" && !is_asked_for && !was_silent_ && !strikes_.has_lie &&
        strikes_.refusal_count == 0)
      report(needless_loss, event, "{} is taken for lost", state_.path(event.object));
  }

  void check_result(const Event& event) {
    const Facts::Endpoint* endpoint = facts_.endpoint(event);
    const auto entry = calls_.extract(event.thread);
    if (endpoint == nullptr || entry.empty()) return;
    const OpenCall& call = entry.mapped();
    const std::int64_t result = event.as<CallReturn>().result;
    // A stream call that moves nothing need not look at the endpoint.
    const bool succeeds =
        result > 0 || (result == 0 && event.name != "scif.send" && event.name != "scif.recv");
    if (succeeds && (call.is_outlived ||
                     (call.state == EndpointState::disconnected && needs_connection(event.name))))
      report(dead_endpoint, event, endpoint->driver, "{} gives {} on {}, which {}", event.name,
             result, state_.name(event.object),
             call.is_outlived ? "is from before its node's reset" : "is disconnected");
    if (result < 0 && !strikes_.has_lie && !is_explained(event, call, *endpoint))
      report(needless_error, event, endpoint->driver, "{} on {} gives {} for no reason", event.name,
             state_.name(event.object), result_text(result));
  }

  bool is_explained(const Event& event, const OpenCall& call, const Facts::Endpoint& endpoint) {
    const Facts::Endpoint* other = facts_.partner_of(endpoint);
    const Object* object = state_.find(event.object);
    const bool is_steady = call.state == EndpointState::connected &&
                           endpoint.state == EndpointState::connected && other != nullptr &&
                           facts_.intact(endpoint.link) && object != nullptr && !object->closing;
    switch (-*event.as<CallReturn>().result) {
      // A peer that is leaving refuses a window in the same way as one that has no memory.
      case ENOMEM:
        return call.may_lack_memory || (event.name == names::register_memory && !is_steady) ||
               refusals_.spend();
      case ENXIO: return !is_steady || !call.has_windows || has_unregistered_;
      case ENOTCONN:
      case ECONNRESET: return !is_steady;
      case ENODEV:
      case ETIMEDOUT:
      case EBUSY:
        return !is_steady || event.name == names::connect || has_node_left_ || was_silent_ ||
               refusals_.spend();
      default: return true;
    }
  }

  const Facts& facts_ = facts<Facts>();
  const Strikes& strikes_ = facts<Strikes>();
  RefusalBudget refusals_{strikes_};
  std::map<ObjectId, OpenCall> calls_;  ///< By thread.
  std::map<ObjectId, Seq> resets_;      ///< The latest of each driver.
  bool was_silent_ = false;
  bool has_node_left_ = false;  ///< Or gone to sleep.
  bool has_unregistered_ = false;
};

}  // namespace

RuleSet result_rules() {
  return {
      {&needless_error, &needless_loss, &dead_endpoint}, make_judge<ResultRules>, transport_name};
}

}  // namespace fabscope::scif
