#include "core/sim/links.h"

#include <algorithm>

namespace fabscope {
namespace {

/// Returns which bit it was, counted from the first on the wire.
std::uint64_t flip_packet_bit(Bytes& packet, std::uint64_t bit) {
  bit %= packet.size() * 8;
  packet[bit / 8] ^= static_cast<std::uint8_t>(0x80U >> bit % 8);
  return bit;
}

}  // namespace

void PostedLink::post(WriteTarget& target, BusAddress address, ByteView bytes) {
  const ActingAs link(scheduler_.tracer(), placement_.actor);
  post(
      [&target, address, kept = Bytes(bytes.begin(), bytes.end())] { target.land(address, kept); });
}

void PostedLink::post(std::function<void()> land) {
  const Tracer& tracer = scheduler_.tracer();
  writes_.push_back(
      {tracer.now + latency, tracer.context.cause, tracer.context.actor, std::move(land)});
  if (!pending()) wake_at(writes_.front().due);
}

void PostedLink::flush() {
  TraceContext& context = scheduler_.tracer().context;
  const TraceContext reader = context;
  while (!writes_.empty()) run();
  cancel();
  context = reader;
}

void PostedLink::run() {
  const Write write = std::move(writes_.front());
  writes_.pop_front();
  if (!writes_.empty()) wake_at(writes_.front().due);
  scheduler_.tracer().context = {placement_.thread, write.actor, write.cause};
  write.land();
}

PacketLink::PacketLink(Scheduler& scheduler, Faults& faults, const std::string& name,
                       const Ends& ends)
    : Activity(scheduler, name, ends.placement),
      faults_(faults),
      site_{FaultTarget::packet, name},
      ends_(ends) {
  faults.links.push_back(this);
}

Event PacketLink::packet_event(Action action, ByteView packet) const {
  return {.action = action, .name = "packet", .layout = ends_.layout, .bytes = packet};
}

void PacketLink::send(Bytes packet) {
  Tracer& tracer = scheduler_.tracer();
  const Event sent = packet_event(Action::sent, packet);
  tracer.emit(ends_.from, sent);
  const Seq sent_seq = tracer.context.cause;
  busy_until_ = std::max(busy_until_, tracer.now) + Time(packet.size() / bytes_per_ns);
  if (!is_down && (strike_by_aim(sent_seq, packet) || overtake(sent_seq, packet))) return;
  const auto fault = is_down ? std::nullopt : faults_.strike(site_, ends_.from, sent);
  if (!fault && !is_down && !placement_.power->dead) {
    launch(busy_until_ + latency, sent_seq, std::move(packet));
    return;
  }

  const ActingAs network(tracer, ends_.network);
  if (!fault) {
    tracer.emit(ends_.from, packet_event(Action::dropped, packet));
    return;
  }
  const FaultType type = fault->spec->type;
  Time extra{};
  std::uint64_t amount = 0;
  if (type == FaultType::delay || type == FaultType::reorder) {
    extra = std::max(fault->spec->delay, faults_.least_delay);
    amount = static_cast<std::uint64_t>(extra.count());
  }
  if (type == FaultType::corrupt) {
    amount = flip_packet_bit(packet, fault->detail.value_or(packet.size() * 8 - 1));
  }
  tracer.inject(ends_.from, fault_names[raw(type)], amount);
  if (type == FaultType::drop) {
    tracer.emit(ends_.from, packet_event(Action::dropped, packet));
    return;
  }
  if (type == FaultType::duplicate) launch(busy_until_ + latency, sent_seq, packet);
  const Time due = busy_until_ + latency + extra;
  // A delay holds up the packets behind; a reordered packet is overtaken by them.
  if (type == FaultType::delay) busy_until_ += extra;
  launch(due, sent_seq, std::move(packet));
  if (type == FaultType::reorder && extra == faults_.least_delay && extra != Time())
    overtaken_number_ = launch_count_;
}

bool PacketLink::strike_by_aim(Seq sent, const Bytes& packet) {
  if (!faults_.aim || faults_.aim->passing_count-- != 0) return false;
  const auto keep = std::move(faults_.aim->keep);
  faults_.aim.reset();
  Tracer& tracer = scheduler_.tracer();
  const ActingAs network(tracer, ends_.network);
  scheduler_.note_fault();
  tracer.inject(ends_.from, fault_names[raw(keep ? FaultType::reorder : FaultType::drop)]);
  if (keep)
    keep([this, sent, packet] { launch(scheduler_.tracer().now + latency, sent, packet); });
  else
    tracer.emit(ends_.from, packet_event(Action::dropped, packet));
  return true;
}

bool PacketLink::overtake(Seq sent, const Bytes& packet) {
  if (overtaken_number_ == 0) return false;
  const auto waiting =
      std::ranges::find(flights_, std::exchange(overtaken_number_, 0), &Flight::number);
  if (waiting == flights_.end()) return false;
  Flight late = std::move(*waiting);
  flights_.erase(waiting);
  launch(busy_until_ + latency, sent, packet);
  launch(busy_until_ + latency, late.sent, std::move(late.packet));
  wake_at(flights_.front().due);
  return true;
}

void PacketLink::strike(std::uint64_t number, std::optional<std::uint64_t> bit) {
  const auto flight = std::ranges::find(flights_, number, &Flight::number);
  if (flight == flights_.end()) return;
  Tracer& tracer = scheduler_.tracer();
  tracer.context = {ObjectId::none, ends_.network, flight->cause};
  scheduler_.note_fault();
  if (bit) {
    tracer.inject(ends_.from, fault_names[raw(FaultType::corrupt)],
                  flip_packet_bit(flight->packet, *bit));
    flight->cause = tracer.context.cause;
    return;
  }
  tracer.inject(ends_.from, fault_names[raw(FaultType::drop)]);
  tracer.emit(ends_.from, packet_event(Action::dropped, flight->packet));
  if (const auto next = flights_.erase(flight); flights_.empty())
    cancel();
  else if (next == flights_.begin())
    wake_at(next->due);
}

void PacketLink::launch(Time due, Seq sent, Bytes packet) {
  const auto place = std::ranges::upper_bound(flights_, due, {}, &Flight::due);
  const bool first = place == flights_.begin();
  flights_.insert(
      place, {due, scheduler_.tracer().context.cause, std::move(packet), sent, ++launch_count_});
  if (first) wake_at(due);
}

void PacketLink::run() {
  const Flight flight = std::move(flights_.front());
  flights_.pop_front();
  if (!flights_.empty()) wake_at(flights_.front().due);
  Tracer& tracer = scheduler_.tracer();
  tracer.context.cause = flight.cause;
  tracer.emit(ends_.to, packet_event(Action::delivered, flight.packet));
  ends_.receiver->receive(flight.packet);
}

}  // namespace fabscope
