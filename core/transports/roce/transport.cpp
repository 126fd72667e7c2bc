#include "core/transports/roce/transport.h"

#include "core/transports/roce/capture/capture_rules.h"
#include "core/transports/roce/model/defects.h"
#include "core/transports/roce/model/port.h"
#include "core/transports/roce/operations/operations.h"
#include "core/transports/roce/rules/rules.h"
#include "core/transports/roce/rules/tap_rules.h"

namespace fabscope::roce {
namespace {

constexpr std::string_view bare_stage = R"(node left
node right
cable wire on left to right
thread app on left
)";

// Messages of several packets, mostly one way, so that requests of all kinds queue behind each
// other.
constexpr std::string_view connected_stage = R"(node left
node right
cable wire on left to right
thread app on left
  conn = roce.connect wire mtu=256 timeout=10
  memory = roce.register wire at=far
  roce.receive conn at=far count=1000
)";

std::vector<Defect> roce_defects() {
  return {{icrc_skips_pad_defect,
           "Both ends leave the pad bytes out of the ICRC, so they agree with each other and "
           "nobody else (Linux 2030abddec68)",
           transport_name},
          {rnr_cut_short_defect,
           "The ACK timer starts a resend during an RNR wait (Linux 445fd4f4fb76)", transport_name},
          {read_retry_length_defect,
           "A retried READ advances its address and keeps its full length "
           "(deduced from the source of rxe in MLNX_OFED 4.1; no published report)",
           transport_name},
          {duplicate_read_resets_defect,
           "Answering a duplicate READ forgets the SEND in progress "
           "(deduced from the source of rxe in MLNX_OFED 4.1; no published report)",
           transport_name},
          {retry_per_response_defect,
           "Every out-of-order response starts a retry and uses one up, so one lost packet can "
           "kill the connection "
           "(deduced from the source of rxe in MLNX_OFED 4.1; no published report)",
           transport_name}};
}

std::vector<StateDiagram> state_diagrams() {
  return {{"queue pair", ObjectType::queue_pair, {{"", "RST"}, {"RST", "RTS"}, {"RTS", "ERR"}}}};
}

/// The judge at taps and that of captures share most of these, so the two have one list.
std::vector<const Rule*> packet_rules() {
  using namespace rule;
  return {&loss,           &read_loss,    &capture_drop,    &reorder,
          &go_back_n,      &timeout,      &retry_exhausted, &rnr,
          &rnr_exhausted,  &access_error, &remote_error,    &bad_icrc,
          &congestion,     &rule::pause,  &connect_failed,  &malformed,
          &wrong_icrc,     &psn_skipped,  &segmentation,    &ack_unsent,
          &went_backwards, &nak_repeated, &resend_differs,  &atomic_differs,
          &rnr_too_soon,   &retry_limit,  &needless_retry,  &needless_failure,
          &after_fatal,    &psn_overlap,  &unanswered,      &unfinished_message,
          &not_followed,   &shared_peer};
}

std::vector<ConnectionSummary> connections(const Checker& checker) {
  std::vector<ConnectionSummary> all = tapped_connections(checker);
  std::ranges::move(checker.find_judge<CaptureRules>()->connections(), std::back_inserter(all));
  return all;
}

/// Those that the reference ends send.
OpcodeSet reliable_opcodes() {
  constexpr std::array sends_with_immediate{0x03U, 0x05U};
  OpcodeSet set{transport_name, "bth.opcode"};
  for (std::uint32_t number = 0; number <= opcode::fetch_add; ++number)
    if (std::ranges::count(sends_with_immediate, number) == 0)
      set.values.push_back({number, opcode_name(number)});
  return set;
}

/// As the analyser reads a frame, and as a port would send it.
std::optional<Bytes> reencode_frame(ByteView bytes) {
  const Packet packet = outline(Framing::ethernet, bytes);
  if (packet.form != Packet::Form::sound || packet.cut || packet.udp.empty() ||
      packet.info.verb == Verb::unknown || packet.source.is_ipv4() != packet.destination.is_ipv4())
    return std::nullopt;
  Outgoing outgoing{.opcode = packet.opcode,
                    .psn = packet.psn,
                    .ack_request = packet.ack_requested(),
                    .payload = packet.payload};
  if (!packet.aeth.empty()) {
    outgoing.syndrome = static_cast<std::uint8_t>(aeth::syndrome.get(packet.aeth));
    outgoing.msn = Psn(aeth::msn.get32(packet.aeth));
  }
  if (packet.info.has(Extension::reth)) outgoing.target.length = reth::length.get32(packet.reth);
  return encode_frame(
      {}, {.local = packet.source, .remote = packet.destination, .remote_qpn = packet.dest_qp},
      outgoing);
}

/// RoCEv2's port; the EtherTypes of RoCEv1, IPv4, IPv6, VLAN tags and pause frames.
std::vector<Bytes> frame_tokens() {
  return {{0x12, 0xb7}, {0x89, 0x15}, {0x08, 0x00, 0x45}, {0x86, 0xdd, 0x60},
          {0x81, 0x00}, {0x88, 0xa8}, {0x88, 0x08}};
}

}  // namespace

Transport transport() {
  std::vector<Operation> operations = connection_operations();
  std::ranges::move(rdma_operations(), std::back_inserter(operations));
  std::vector<Layout> layouts = packet_layouts();
  Layout& frames =
      *std::ranges::find(layouts, framing_layouts[raw(Framing::ethernet)], &Layout::name);
  frames.reencode = reencode_frame;
  frames.tokens = frame_tokens;
  layouts.push_back(path_layout());
  return {
      .name = transport_name,
      .summary = "RoCE and InfiniBand packets, and reliable connections",
      .operations = std::move(operations),
      .layouts = std::move(layouts),
      .shapes = {shape_of<PathChange>, shape_of<RequestValues>, shape_of<CompletionValues>,
                 shape_of<RegionValues>, shape_of<ReceiveOverflow>, shape_of<CaptureSetup>,
                 shape_of<MergedPacket>, shape_of<Discard>, shape_of<OtherTraffic>,
                 shape_of<TrackedPacket>},
      .rule_sets = {{packet_rules(), make_tap_rules},
                    {{}, make_judge<CaptureRules>},
                    delivery_rules()},
      .defects = roce_defects(),
      .targets = {{.name = transport_name,
                   .summary = "Both ends of reliable connections on a faulty cable",
                   .stages = {bare_stage, connected_stage}}},
      .diagrams = state_diagrams(),
      .opcodes = {reliable_opcodes()},
      .event_names =
          ".far .near ERR RST RTS complete completion forge incomplete local next no-receive "
          "open packet port psn receive registered request rnr-wait timed-out unacked wrong-qkey",
      .connections = connections};
}

}  // namespace fabscope::roce
