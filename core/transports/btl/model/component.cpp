#include "core/transports/btl/model/component.h"

#include "core/transports/btl/wire/descriptors.h"

namespace fabscope::btl {

Lookup Component::local_device(unsigned cpu) const {
  Lookup lookup = find_local_device(files->local, host, cpu);
  if (observer) observer(local_file_layout, files->local, lookup);
  return lookup;
}

Lookup Component::matching_device(std::string_view peer, std::string_view peer_device) const {
  Lookup lookup = find_matching_device(files->remote, host, peer, peer_device);
  if (observer) observer(remote_file_layout, files->remote, lookup);
  return lookup;
}

std::vector<std::string> Component::find_modules(const Processor& processor) const {
  if (processor.powerpc && std::popcount(processor.affinity) > 1) return {};
  std::vector<std::string> devices;
  for (std::uint32_t cpus = processor.affinity; cpus != 0; cpus &= cpus - 1) {
    Lookup lookup = local_device(static_cast<unsigned>(std::countr_zero(cpus)));
    if (!lookup.found() || lookup.device != processor.device_file) return {};
    devices.push_back(std::move(lookup.device));
  }
  return devices;
}

Bytes Component::publish(std::span<const std::string> devices) const {
  Bytes published(devices.size() * modex::record_size);
  MutableBytes record = published;
  const auto store = [&](const BitField& field, std::string_view text) {
    copy_bytes(as_bytes(text.substr(0, field.size - 1)), record.subspan(field.offset));
  };
  for (const std::string& device : devices) {
    store(modex::hostname, host);
    store(modex::devicename, device);
    record = record.subspan(modex::record_size);
  }
  return published;
}

std::optional<std::string> Component::match_peer(ByteView published,
                                                 std::string_view device) const {
  if (published.size() % modex::record_size != 0) return std::nullopt;
  for (; !published.empty(); published = published.subspan(modex::record_size)) {
    const auto peer = modex::text_of(modex::hostname, published);
    const auto peer_device = modex::text_of(modex::devicename, published);
    if (!peer || !peer_device) continue;
    if (const Lookup lookup = matching_device(*peer, *peer_device);
        lookup.found() && lookup.device == device)
      return std::string(*peer_device);
  }
  return std::nullopt;
}

}  // namespace fabscope::btl
