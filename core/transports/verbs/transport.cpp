#include "core/transports/verbs/transport.h"

#include "core/transports/verbs/hosted/calls.h"
#include "core/transports/verbs/operations/operations.h"
#include "core/transports/verbs/rules/rules.h"

namespace fabscope::verbs {
namespace {

// Nearly any sequence of verbs has a mistake in it, so the callers are always excused, and only the
// adapters are under test.
constexpr std::string_view two_adapters = R"(node a
node b
switch lan
hca hca_a on a to lan
hca hca_b on b to lan
excuse left
excuse right
thread left on a
  pd_a = verbs.alloc_pd hca_a
  mr_a = verbs.reg_mr pd_a
  events = verbs.create_channel hca_a
  cq_a = verbs.create_cq hca_a channel=events
{}thread right on b
  pd_b = verbs.alloc_pd hca_b
  mr_b = verbs.reg_mr pd_b
  cq_b = verbs.create_cq hca_b
{})";

/// What each of the two threads does next.
constexpr auto beginnings =
    std::to_array<std::array<std::string_view, 2>>({{R"(  qp_a = verbs.create_qp pd_a cq_a
  verbs.connect qp_a peer=qp_b mtu=256
)",
                                                     R"(  qp_b = verbs.create_qp pd_b cq_b
  verbs.connect qp_b peer=qp_a mtu=256
  verbs.post_recv qp_b mr_b bytes=4096
)"},
                                                    {R"(  qp_a = verbs.create_qp pd_a cq_a type=uc
  verbs.connect qp_a peer=qp_b mtu=256
)",
                                                     R"(  shared = verbs.create_srq pd_b
  qp_b = verbs.create_qp pd_b cq_b type=uc srq=shared
  verbs.connect qp_b peer=qp_a mtu=256
  verbs.post_srq_recv shared mr_b bytes=4096
)"},
                                                    {R"(  qp_a = verbs.create_qp pd_a cq_a type=ud
  verbs.connect qp_a
  to_b = verbs.create_ah pd_a hca_b
  verbs.post_send qp_a mr_a ah=to_b to=qp_b
)",
                                                     R"(  qp_b = verbs.create_qp pd_b cq_b type=ud
  verbs.connect qp_b
  verbs.post_recv qp_b mr_b bytes=4096
)"},
                                                    {R"(  qp_a = verbs.create_qp pd_a cq_a
  sleep 10us
  dialled = verbs.dial qp_a hca_b
)",
                                                     R"(  qp_b = verbs.create_qp pd_b cq_b
  listener = verbs.listen hca_b
  accepted = verbs.accept listener qp_b
)"}});

std::vector<std::string_view> stages() {
  static const auto texts = [] {
    std::vector<std::string> made;
    made.reserve(beginnings.size());
    for (const auto& [left, right] : beginnings)
      made.push_back(fmt::format(two_adapters, left, right));
    return made;
  }();
  return {texts.begin(), texts.end()};
}

std::string_view event_names() {
  static const std::string text = [] {
    std::string all =
        "INIT RESET RTR SQD address-resolved armed armed-for-solicited attributes bound closed "
        "cm-setup context cq cq-setup cqe down dreq-received dreq-sent established event fired "
        "head id id.# listening pages queues receive-request rep-received rep-sent req-received "
        "req-sent route-resolved rq send-request sq tail up";
    for (const Problem* it : problem::all) all += fmt::format(" {}", it->name);
    return all;
  }();
  return text;
}

StateDiagram queue_pair_diagram() {
  return {"queue pair",
          ObjectType::queue_pair,
          {{"", "RESET"},
           {"RESET", "INIT"},
           {"INIT", "RTR"},
           {"RTR", "RTS"},
           {"RTS", "SQD"},
           {"SQD", "RTS"},
           {"RTS", "ERR"},
           {"ERR", "RESET"}}};
}

}  // namespace

Transport transport() {
  Transport verbs{
      .name = transport_name,
      .summary = "A RoCEv2 adapter with the verbs interface and the connection manager",
      .shapes = {shape_of<ProblemValues>, shape_of<PostedRequest>, shape_of<Completion>,
                 shape_of<QpAttributes>, shape_of<QpQueues>, shape_of<CqSetup>, shape_of<CmSetup>},
      .rule_sets = {problem_rules(), completion_rules(), hang_rules(), server_rules()},
      .targets = {{.name = transport_name,
                   .summary = "Two adapters on a faulty switch, under callers that may do anything",
                   .stages = stages(),
                   .lies = Lies::never}},
      .diagrams = {queue_pair_diagram()},
      .builds_on = roce::transport_name,
      .event_names = event_names(),
      .hosting = {.call_prefixes = {"ibv_", "rdma_"},
                  .listing_call = calls::ListDevices::name,
                  .device = "hca",
                  .node_lines = "hca hca{0} on node{0} to lan\n"}};
  for (const auto group : {setup_operations, queue_pair_operations, work_operations, cm_operations})
    std::ranges::move(group(), std::back_inserter(verbs.operations));
  for (const auto make :
       {connect_outside_operation, dial_outside_operation, post_outside_operation})
    verbs.operations.push_back(make());
  return verbs;
}

}  // namespace fabscope::verbs
