#include "core/transports/btl/model/adapter.h"

#include <algorithm>

#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {
namespace {

/// The driver's values are not published; any but 0 means success.
constexpr std::uint64_t dma_done = 1;

Subject create_side(Tracer& tracer, const Adapter::Setup& setup) {
  return tracer.emit_new(setup.node->subject.in(transport_name),
                         {.action = Action::created, .name = setup.name},
                         SideCreation{.big_endian = setup.order == std::endian::big});
}

/// Memory that belongs to the device, and that no caller has to free.
BlockPtr device_memory(Tracer& tracer, Node& node, Subject device, std::string_view name,
                       std::size_t size) {
  const ActingAs owner(tracer, device.id);
  return node.memory.provide(device, name, size);
}

}  // namespace

Adapter::Adapter(Machine& home, const Setup& setup, std::function<void(const Landing&)> on_landing)
    : machine(home),
      node(*setup.node),
      number(setup.number),
      path(fmt::format("/dev/axon{}", number)),
      order(setup.order),
      subject(create_side(machine.tracer, setup)),
      sma(device_memory(machine.tracer, node, subject, "sma", sma::size)),
      port_(machine.tracer.create(subject, ObjectType::port, "port")),
      commands_(device_memory(machine.tracer, node, subject, "cmd_block", command_block::size)),
      map_site_{FaultTarget::mapping, setup.name},
      on_landing_(std::move(on_landing)) {}

void Adapter::link(Adapter& peer, ObjectId dma_actor) {
  peer_ = &peer;
  window_ = std::make_unique<PostedLink>(machine.scheduler, map_site_.name + " window",
                                         Placement{&peer.node.power, peer.subject.id, subject.id});
  engine_ = std::make_unique<Timer>(machine.scheduler, map_site_.name + " dma",
                                    Placement{&peer.node.power, dma_actor, dma_actor},
                                    [this] { run_dma(); });
  machine.tracer.emit(subject, {.action = Action::changed, .name = names::linked},
                      StateChange{.peer = peer.subject.id});
}

bool Adapter::map_window(std::string_view name, std::uint64_t offset, std::size_t size) {
  const MappingCreation window{.address = offset, .size = size, .direction = Direction::coherent};
  if (!machine.faults.strike(map_site_, subject,
                             Event{.action = Action::mapped, .name = name}.with(window)))
    return true;
  machine.tracer.inject(subject, fault_names[raw(FaultType::fail_map)], size);
  return false;
}

int Adapter::open(std::string_view device_name) {
  if (device_name != path) return -1;
  if (!map_window("local_sma", axon::local_sma_offset, sma::size)) return -3;
  if (!map_window("remote_sma", axon::remote_sma_offset, sma::size)) return -4;
  if (!map_window("cmd_block", axon::command_block_offset, command_block::size)) return -5;
  return 0;
}

std::optional<Region> Adapter::register_region(Subject parent, const BlockPtr& block,
                                               std::size_t size, std::uint32_t permissions) {
  if (registrations_.size() == max_regions) return std::nullopt;
  const BusAddress address =
      node.bus.map(parent, names::registration, block, size, Direction::coherent);
  if (address == BusAddress::none) return std::nullopt;
  const Region region{++last_handle_, address, size};
  registrations_[region.handle] = {region, permissions | axon::local_access};
  return region;
}

int Adapter::deregister_region(std::uint64_t handle) {
  const auto found = registrations_.find(handle);
  if (found == registrations_.end()) return -1;
  node.bus.unmap(found->second.region.address, found->second.region.size, Direction::coherent);
  registrations_.erase(found);
  return 0;
}

bool Adapter::permits(const Region& range, std::uint32_t needed) const {
  const auto found = registrations_.find(range.handle);
  if (found == registrations_.end()) return false;
  const auto& [region, permissions] = found->second;
  const std::uint64_t offset = raw(range.address) - raw(region.address);
  return (permissions & needed) == needed && offset <= region.size &&
         range.size <= region.size - offset;
}

bool Adapter::transfer_permitted(const Transfer& transfer) const {
  return permits(transfer.source, axon::local_access | axon::local_read) &&
         peer_->permits(transfer.target, axon::remote_access | axon::remote_write);
}

std::uint64_t Adapter::request_field(const BitField& field) const {
  return in_order(field, order).get(transfer_.request);
}

Event Adapter::request_event(Action action) const {
  return {.action = action,
          .name = names::dma,
          .layout = request_layout.in(order),
          .bytes = transfer_.request};
}

int Adapter::dma_request(const DmaRequest& request) {
  std::array<std::uint8_t, command_block::header_size + dma::request_size> command{};
  in_order(command_block::requests_available, order).set(command, 1);
  in_order(command_block::request_offset, order).set(command, command_block::header_size);
  copy_bytes(request, MutableBytes(command).subspan(command_block::header_size));
  node.memory.write(*commands_, 0, command);
  if (!start_transfer()) return -1;
  in_order(command_block::requests_started, order).set(command, 1);
  commands_->store(0, ByteView(command).first(command_block::header_size));
  return 0;
}

bool Adapter::start_transfer() {
  abort_dma();
  transfer_ = {};
  commands_->load(command_block::header_size, transfer_.request);
  const auto range = [this](const dma::DescriptorFields& fields) {
    return Region{request_field(fields.handle), BusAddress{request_field(fields.address)},
                  request_field(dma::transfer_size)};
  };
  transfer_.source = range(dma::local);
  transfer_.target = range(dma::remote);
  machine.tracer.emit(port_, request_event(Action::sent));
  transfer_.sent = machine.tracer.context.cause;
  const std::uint64_t last_status =
      std::max(request_field(dma::local_status_offset), request_field(dma::remote_status_offset));
  if (request_field(dma::type) != dma::type_put || !sma->holds(last_status, sma::word_size) ||
      !transfer_permitted(transfer_)) {
    machine.tracer.emit(port_, request_event(Action::dropped));
    return false;
  }
  schedule_dma();
  return true;
}

void Adapter::schedule_dma() {
  const std::uint64_t size = std::min(transfer_.source.size - transfer_.moved, dma_chunk_size);
  engine_->wake_at(machine.tracer.now + PostedLink::latency + Time(size / dma_bytes_per_ns));
}

void Adapter::run_dma() {
  if (transfer_.announced) {
    land_status(request_field(dma::local_status_offset), word_of(dma_done, order));
    return;
  }
  Bytes chunk(std::min(transfer_.source.size - transfer_.moved, dma_chunk_size));
  // A status can only say "done", so a transfer that has lost its memory just stops.
  if (!transfer_permitted(transfer_) ||
      !node.bus.dma_read(transfer_.source.address + transfer_.moved, chunk) ||
      !peer_->node.bus.dma_write(transfer_.target.address + transfer_.moved, chunk)) {
    machine.tracer.context.cause = transfer_.sent;
    machine.tracer.emit(port_, request_event(Action::dropped));
    return;
  }
  transfer_.moved += chunk.size();
  machine.scheduler.note_progress();
  if (transfer_.moved == transfer_.source.size) {
    transfer_.announced = true;
    machine.tracer.context.cause = transfer_.sent;
    machine.tracer.emit(peer_->port_, request_event(Action::delivered));
    if ((request_field(dma::flags) & dma::write_remote_status) != 0)
      peer_->land_status(request_field(dma::remote_status_offset), word_of(dma_done, peer_->order));
  }
  schedule_dma();
}

void Adapter::write_fragment(std::size_t offset, ByteView bytes) {
  machine.tracer.emit(port_, fragment_message(Action::sent, offset, bytes, order));
  window_->post(peer_->fragments_, BusAddress{offset}, bytes);
}

void Adapter::write_entry(std::uint32_t slot, const Word& word, ObjectId request) {
  machine.tracer.emit(port_,
                      entry_message(Action::sent, sma::slot(slot), word, peer_->order, request));
  window_->post(peer_->entries_, BusAddress{sma::slot(slot)}, word);
}

void Adapter::write_status() {
  window_->post(peer_->statuses_, BusAddress{sma::status}, word_of(dma_done, peer_->order));
}

Word Adapter::load_word(std::size_t offset) const {
  Word word{};
  sma->load(offset, word);
  return word;
}

void Adapter::land_fragment(std::size_t offset, ByteView bytes) {
  machine.tracer.emit(port_, fragment_message(Action::delivered, offset, bytes, peer_->order));
  store({offset, bytes.size(), false}, bytes);
}

void Adapter::land_entry(std::size_t offset, ByteView bytes) {
  machine.tracer.emit(port_, entry_message(Action::delivered, offset, bytes, order));
  store({offset, bytes.size(), true}, bytes);
}

void Adapter::land_status(std::size_t offset, ByteView bytes) {
  store({offset, bytes.size(), false}, bytes);
}

void Adapter::store(const Landing& landing, ByteView bytes) {
  if (!sma->holds(landing.offset, landing.size)) return;
  sma->store(landing.offset, bytes);
  machine.tracer.emit(sma->subject(), {.action = Action::landed},
                      MemoryAccess{.offset = landing.offset, .size = landing.size});
  on_landing_(landing);
}

}  // namespace fabscope::btl
