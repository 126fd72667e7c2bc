#include "core/transports/scif/model/link/path.h"

#include "core/transports/scif/model/link/queue_pair.h"

namespace fabscope::scif {

bool Path::read(BusAddress address, MutableBytes into) const {
  return reaches(address, into.size()) && far->node.bus.dma_read(address, into);
}

void Path::write_now(BusAddress address, ByteView bytes) const {
  if (!reaches(address, bytes.size())) return;
  far->node.bus.land(address, bytes);
  auto after = far->queue_pairs.upper_bound(address);
  if (after == far->queue_pairs.begin()) return;
  const auto& [start, queue_pair] = *--after;
  if (raw(address) - raw(start) < qp::size) queue_pair->note_write();
}

void Path::post(BusAddress address, Bytes bytes, unsigned times) const {
  auto land = [path = *this, address, bytes = std::move(bytes), times] {
    for (unsigned time = 0; time < times; ++time) path.write_now(address, bytes);
  };
  if (near == far)
    land();
  else
    near->lane_to(*far).post(std::move(land));
}

void Path::post_field(BusAddress base, const BitField& field, std::uint64_t value,
                      unsigned times) const {
  post(base + field.offset, field_bytes(field, value), times);
}

void Path::ring(Doorbell doorbell) const {
  near->lane_to(*far).post([path = *this, doorbell] {
    if (path.open()) path.far->on_doorbell(path.near->id, doorbell);
  });
}

}  // namespace fabscope::scif
