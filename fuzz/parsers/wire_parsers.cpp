// The frames that a peer on a wire sends.

#include "core/sim/outside/uplink.h"
#include "fuzz/parsers/parser_targets.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

constexpr std::string_view wired_machine = R"(node a
switch lan first={}
hca hca on a to lan
thread app on a
  pd = verbs.alloc_pd hca
  mr = verbs.reg_mr pd
  cq = verbs.create_cq hca
  qp = verbs.create_qp pd cq
  verbs.connect_outside qp host={} qpn={} mtu=256 retry=1 rnr_retry=1
  verbs.post_recv qp mr bytes=600
  verbs.post_send qp mr bytes=300
  verbs.post_outside qp mr op=read bytes=300 address=0 rkey={}
  other = verbs.create_qp pd cq
  {}
)";

/// One with the adapter under test, and the peer whose frames are the starting inputs.
std::string machine_text(bool is_peer) {
  if (is_peer)
    return fmt::format(wired_machine, 2, 1, 0x111, 0x101, "dialled = verbs.dial_outside other 1");
  return fmt::format(wired_machine, 1, 2, 0x211, 0x102,
                     "listener = verbs.listen hca\n  accepted = verbs.accept listener other");
}

struct WiredMachine {
  WiredMachine(const Registry& registry, bool is_peer)
      : run(parse_scenario(machine_text(is_peer), "wire", registry), registry, choices, observer) {
    run.inject(OutsideInput{}.text());
    run.uplink()->transmit = [this](ByteView frame) {
      sent.emplace_back(frame.begin(), frame.end());
    };
    settle();
  }

  void settle() {
    const Scheduler& scheduler = run.scheduler();
    const Time end = scheduler.tracer().now + std::chrono::microseconds(100);
    while (!scheduler.idle() && scheduler.next_due() <= end && run.step()) {
    }
  }
  void take(Bytes frame) {
    if (run.ended()) return;
    run.inject(OutsideInput{{}, std::move(frame)}.text());
    settle();
  }

  SeededChoices choices{1};
  FindingCollector observer;
  Run run;
  std::vector<Bytes> sent;
};

/// A mutation would hardly ever get past the checksum at a frame's end. That is a CRC, so the
/// decoder's opinion of it can be put in its place.
void seal(Bytes& frame, const Registry& registry, std::string_view layout) {
  Fields fields;
  find_layout(registry.layouts(), layout)->decode(frame, fields);
  const auto computed = std::ranges::find(fields, "invariant.crc.computed", &Field::name);
  if (computed != fields.end()) write_big_endian(MutableBytes(frame).last(4), computed->number);
}

/// Each frame follows two bytes: its length, and in the top bit whether to leave it unsealed.
std::optional<std::string> check_wire_frames(const Registry& registry, ByteView input) {
  WiredMachine machine(registry, false);
  while (input.size() > 2) {
    const std::uint64_t header = read_big_endian(input.first(2));
    const ByteView bytes = input.subspan(2, std::min(header % 0x800, input.size() - 2));
    input = input.subspan(2 + bytes.size());
    Bytes frame(bytes.begin(), bytes.end());
    if (header < 0x8000) seal(frame, registry, machine.run.uplink()->plug().layout);
    machine.take(std::move(frame));
  }
  machine.run.run_to_end();
  for (const Finding& finding : machine.run.findings())
    if (finding.severity == Severity::error && finding.blame == "hca")
      return fmt::format("{}: {}", finding.rule, finding.message);
  return std::nullopt;
}

std::vector<std::string> wire_conversations(const Registry& registry) {
  WiredMachine ours(registry, false);
  WiredMachine peer(registry, true);
  std::vector<std::string> inputs{""};
  const auto append = [](std::string& input, ByteView frame) {
    input += {static_cast<char>(frame.size() >> 8U), static_cast<char>(frame.size())};
    input += as_text(frame);
  };
  while (!peer.sent.empty()) {
    for (Bytes& frame : std::exchange(peer.sent, {})) {
      append(inputs[0], frame);
      ours.take(std::move(frame));
    }
    for (Bytes& frame : std::exchange(ours.sent, {})) peer.take(std::move(frame));
  }
  const MacAddress mac = {0x02, 0, 0, 0, 0, 2};
  const NeighbourMessage question{
      true, {mac, IpAddress::link_local(mac)}, {{}, IpAddress::link_local({0x02, 0, 0, 0, 0, 1})}};
  append(inputs.emplace_back(), question.encode());
  return inputs;
}

std::vector<std::string> no_wire_tokens(const Registry& /*registry*/) { return {}; }

}  // namespace

std::vector<Parser> wire_parsers() {
  return {{"parse-wire", "Frames from a wire, for an adapter that is connected and listens",
           check_wire_frames, wire_conversations, no_wire_tokens, 8192}};
}

}  // namespace fabscope
