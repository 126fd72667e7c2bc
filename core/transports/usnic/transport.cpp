#include "core/transports/usnic/transport.h"

#include "core/transports/usnic/operations/handles.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

// Endpoints that know each other, since few random programs would get so far.
constexpr std::string_view plain_and_prefix_stage = R"(
node a
node b
switch lan
vic vic_a on a to lan
vic vic_b on b to lan
thread left on a
  av_a = usnic.av_open vic_a
  ep_a = usnic.open av_a port=5000
  to_b = usnic.av_insert av_a vic_b 5001
thread right on b
  av_b = usnic.av_open vic_b
  ep_b = usnic.open av_b port=5001 mode=prefix iov_limit=2 cqs=shared
  to_a = usnic.av_insert av_b vic_a 5000
)";

// Two threads share one endpoint with tiny rings.
constexpr std::string_view shared_stage = R"(
node a
node b
switch lan
vic vic_a on a to lan
vic vic_b on b to lan
thread left on a
  av_a = usnic.av_open vic_a
  ep_a = usnic.open av_a port=5000 size=3
  to_b = usnic.av_insert av_a vic_b 5001
thread beside on a
thread right on b
  av_b = usnic.av_open vic_b
  ep_b = usnic.open av_b port=5001 size=3
  to_a = usnic.av_insert av_b vic_a 5000
)";

// Selective completion and the widest limits, with one end in a process that may end early.
constexpr std::string_view selective_stage = R"(
node a
node b
switch lan
vic vic_a on a to lan
vic vic_b on b to lan
process job on b
thread left on a
  av_a = usnic.av_open vic_a
  ep_a = usnic.open av_a port=5000 mode=prefix size=3 iov_limit=8 flags=selective_completion
  to_b = usnic.av_insert av_a vic_b 5001
thread right in job
  av_b = usnic.av_open vic_b
  ep_b = usnic.open av_b port=5001 size=4 iov_limit=6 cqs=shared
  to_a = usnic.av_insert av_b vic_a 5000
)";

// Each side keeps sending and polling, so that whatever else is posted meets traffic and is read.
constexpr std::string_view busy_stage = R"(
node a
node b
switch lan
vic vic_a on a to lan
vic vic_b on b to lan
thread left on a
  av_a = usnic.av_open vic_a
  ep_a = usnic.open av_a port=5000 cqs=shared
  to_b = usnic.av_insert av_a vic_b 5001
thread right on b
  av_b = usnic.av_open vic_b
  ep_b = usnic.open av_b port=5001 mode=prefix
  to_a = usnic.av_insert av_b vic_a 5000
thread left_progress on a
  repeat 3
    usnic.inject ep_a to_b
    sleep 20us
    usnic.readfrom ep_a rx count=8
    usnic.readerr ep_a rx
thread right_progress on b
  repeat 3
    usnic.inject ep_b to_a
    sleep 20us
    usnic.read ep_b rx count=8
    usnic.readerr ep_b rx
)";

std::vector<Defect> known_defects() {
  return {
      {defect::prefix_recv_overrun,
       "A prefix receive moves the address on by 22 and keeps the whole length (libfabric "
       "96f2ab91c)",
       transport_name},
      {defect::padding_truncates,
       "Ethernet padding that overflows a tiny buffer is reported as truncation (libfabric "
       "d88f2addf)",
       transport_name},
      {defect::prefix_sent_as_payload,
       "The small-message path of prefix sendv sends the prefix (libfabric be78bed49)",
       transport_name},
      {defect::iov_limit_ignored,
       "Sends and size_left use 4, not the negotiated limit (libfabric 78ba0eb14)", transport_name},
      {defect::readfrom_inserts,
       "readfrom inserts the sender again for every datagram (libfabric bdf49bcef)",
       transport_name},
      {defect::no_credit_check,
       "Posting without credits overwrites live descriptors (deduced from libfabric's source; see "
       "Open MPI issue 2692)",
       transport_name},
      {defect::colour_sticks,
       "The completion queue's colour does not flip at its second wrap (invented)",
       transport_name}};
}

std::vector<StateDiagram> state_diagrams() {
  return {{"endpoint",
           ObjectType::endpoint,
           {{"", "opened"},
            {"opened", "bound"},
            {"opened", "closed"},
            {"bound", "enabled"},
            {"bound", "closed"},
            {"enabled", "closed"}}}};
}

}  // namespace

Transport transport() {
  Transport usnic{
      .name = transport_name,
      .summary = "libfabric's datagram endpoint on Cisco's usNIC",
      .revision = 3,
      .layouts = {frame_layout(), info_layout()},
      .shapes = {shape_of<PostCall>, shape_of<CompletionEvent>, shape_of<CreditMove>,
                 shape_of<GetinfoCall>, shape_of<EventQueueEntry>},
      .rule_sets = {post_rules(), ring_rules(), buffer_rules(), wire_rules(), completion_rules(),
                    queue_rules(), address_rules(), negotiation_rules(), failure_rules(),
                    program_rules(), datagram_rules()},
      .defects = known_defects(),
      .targets = {{.name = transport_name,
                   .summary = "The provider's state machine, with honest or lying NICs and peers",
                   .stages = {plain_and_prefix_stage, selective_stage, busy_stage, shared_stage}}},
      .diagrams = state_diagrams(),
      .opcodes = {{cq::layout, cq::type.name, {cq::types.begin(), cq::types.end()}},
                  {rq::layout, rq::type.name, {rq::types.begin(), rq::types.end()}}},
      .event_names =
          "#.#.#.#:# .cq .nic .provider .rx .tx av-complete av-error bound closed completion "
          "copy-slots cq cq-ring cqe descriptor enabled fetch_index fi_av_insert fi_av_remove "
          "fi_cq_read fi_cq_readerr fi_cq_readfrom fi_cq_sread fi_cq_sreadfrom fi_getinfo "
          "fi_inject fi_recv fi_recvmsg fi_recvv fi_rx_size_left fi_send fi_sendmsg fi_sendv "
          "fi_tx_size_left foreign forge head header-slots info last-color-# message mr next "
          "no-endpoint no-receive no-route opened packet paused port posted_index reclaimed "
          "registration rq rq-ring running tail too-long unregistered wq wq-ring "
          "info.* ep_attr ep_attr.* domain_attr domain_attr.* fabric_attr fabric_attr.* rx_attr "
          "rx_attr.* tx_attr tx_attr.*",
      // At an MTU of 1500, `fi_pingpong -S all` would take the prefix's 64 bytes for payload, and
      // send too much.
      .hosting = {.call_prefixes = {"fi_"},
                  .device = "vic",
                  .node_lines = "vic vic{0} on node{0} to lan mtu=9000\n"}};
  for (const auto group :
       {hardware_operations, setup_operations, address_operations, message_operations})
    std::ranges::move(group(), std::back_inserter(usnic.operations));
  for (const auto group : {descriptor_layouts, event_layouts})
    std::ranges::copy(group(), std::back_inserter(usnic.layouts));
  return usnic;
}

}  // namespace fabscope::usnic
