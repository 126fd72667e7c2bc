#include "core/sim/outside/uplink.h"

#include <algorithm>

#include "core/base/input_error.h"

namespace fabscope {
namespace {

constexpr Time question_interval = std::chrono::milliseconds(250);
constexpr unsigned max_questions = 12;
constexpr std::size_t max_waiting_frames = 1024;
constexpr std::size_t max_known_hosts = 4096;

Switch::Plug make_outside_plug(Machine& machine, const Switch::Plug& model,
                               PacketReceiver* receiver) {
  Tracer& tracer = machine.tracer;
  Node& node = machine.add_node("outside");
  const Subject device =
      tracer.create(node.subject.in(model.port.transport), ObjectType::device, Uplink::device_name);
  return {{&node,
           std::string(Uplink::device_name),
           tracer.create(device, ObjectType::port, "port"),
           {&node.power, device.id, device.id},
           receiver,
           model.layout},
          {0x02, 0, 0, 0, 0, 0xff}};
}

}  // namespace

OutsideInput OutsideInput::parse(std::string_view injection) {
  const std::size_t line_end = injection.find('\n');
  const auto time = is_one(injection) && line_end != std::string_view::npos
                        ? parse_number(injection.substr(1, line_end - 1))
                        : std::nullopt;
  if (!time || std::cmp_greater(*time, max_time.count() / 2))
    throw InputError("a frame from outside has no proper time");
  const ByteView frame = as_bytes(injection.substr(line_end + 1));
  return {Time(*time), {frame.begin(), frame.end()}};
}

std::string OutsideInput::text() const {
  return fmt::format("~{}\n{}", time.count(), as_text(frame));
}

Uplink::Uplink(Machine& machine, Switch& network, const Switch::Plug& model)
    : machine_(machine),
      network_(network),
      plug_(make_outside_plug(machine, model, this)),
      timer_(machine.scheduler, "uplink questions", plug_.placement, [this] { ask_again(); }) {}

const Switch::Plug* Uplink::holder_of(const IpAddress& ip) const {
  const auto& plugs = network_.plugs();
  const auto found = std::ranges::find_if(plugs, [&](const Switch::Plug& it) {
    return it.may_go_outside &&
           (ip == IpAddress::from_ipv4(it.ip) || ip == IpAddress::link_local(it.mac));
  });
  return found == plugs.end() ? nullptr : &*found;
}

void Uplink::take(const OutsideInput& input) {
  Tracer& tracer = machine_.tracer;
  Scheduler& scheduler = machine_.scheduler;
  tracer.now = std::max(tracer.now,
                        scheduler.idle() ? input.time : std::min(input.time, scheduler.next_due()));
  tracer.context = {plug_.placement.thread, plug_.placement.actor, Seq::none};
  // To wait for the outside is no stall.
  scheduler.note_fault();
  if (const auto message = NeighbourMessage::decode(input.frame)) {
    const Switch::Plug* holder = holder_of(message->target.ip);
    if (holder != nullptr && message->is_question) send_out(message->answer(holder->mac).encode());
    if (holder != nullptr || known_.contains(message->sender.ip)) learn(message->sender);
    return;
  }
  const auto ends = FrameEnds::of_datagram(input.frame);
  const Switch::Plug* holder = ends ? holder_of(ends->destination.ip) : nullptr;
  // What claims to be from one of our own devices would be taken for that one's work.
  if (!ends || holder == nullptr || holder->mac != ends->destination.mac ||
      !ends->source.ip.is_unicast() || holder_of(ends->source.ip) != nullptr)
    return;
  ++received_count_;
  scheduler.note_progress();
  learn(ends->source);
  network_.forward(plug_, *holder, input.frame);
}

void Uplink::learn(const Station& station) {
  if (!station.ip.is_unicast() || (station.mac[0] & 1U) != 0) return;
  if (known_.size() == max_known_hosts) known_.clear();
  known_[station.ip] = station.mac;
  silent_hosts_.erase(station.ip);
  if (const auto search = searches_.extract(station.ip))
    for (Bytes& frame : search.mapped().waiting) send_datagram(frame);
  if (searches_.empty()) timer_.cancel();
}

void Uplink::receive(ByteView packet) {
  const auto ends = FrameEnds::of_datagram(packet);
  Bytes frame(packet.begin(), packet.end());
  if (!ends || send_datagram(frame)) return;
  const IpAddress& ip = ends->destination.ip;
  const auto [entry, is_new] = searches_.try_emplace(ip, Search{ends->source});
  Search& search = entry->second;
  if (search.waiting.size() < max_waiting_frames) search.waiting.push_back(std::move(frame));
  if (is_new) ask(ip, search);
}

void Uplink::ask(const IpAddress& ip, Search& search) {
  ++search.question_count;
  silent_hosts_.insert(ip);
  send_out(NeighbourMessage{true, search.asker, {{}, ip}}.encode());
  if (!timer_.pending()) timer_.wake_at(machine_.tracer.now + question_interval);
}

void Uplink::ask_again() {
  std::erase_if(searches_,
                [](const auto& it) { return it.second.question_count == max_questions; });
  for (auto& [ip, search] : searches_) ask(ip, search);
}

bool Uplink::address(MutableBytes frame) const {
  const auto ends = FrameEnds::of_datagram(frame);
  const auto known = ends ? known_.find(ends->destination.ip) : known_.end();
  if (known != known_.end()) eth::dst.set_bytes(frame, known->second);
  return known != known_.end();
}

bool Uplink::send_datagram(Bytes& frame) {
  if (!address(frame)) return false;
  ++sent_count_;
  send_out(frame);
  return true;
}

void Uplink::send_out(ByteView frame) const {
  if (transmit) transmit(frame);
}

}  // namespace fabscope
