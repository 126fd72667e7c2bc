#include "core/transports/mlx5/logs/nccl_hosts.h"

#include "core/base/lookup.h"
#include "core/transports/mlx5/wire/logged.h"

namespace fabscope::mlx5 {

using logged::without_mapping;

void NcclHosts::Claims::add(const std::string& address, const std::string& owner) {
  if (address.empty() || owner.empty()) return;
  std::string& known = owners.try_emplace(address, owner).first->second;
  if (known != owner) known.clear();
}

std::string NcclHosts::Claims::owner_of(const std::string& address) const {
  return entry_or(owners, address);
}

void NcclHosts::learn(const NcclEnd& end) {
  hosts_.add(end.socket, end.host);
  hosts_.add(without_mapping(end.gid), end.host);
  sockets_.add(without_mapping(end.gid), end.socket);
}

void NcclHosts::settle() {
  for (const auto& [gid, socket] : sockets_.owners) hosts_.add(socket, hosts_.owner_of(gid));
}

std::string NcclHosts::name_of(const NcclEnd& end) const {
  std::string gid = without_mapping(end.gid);
  const std::string socket = end.socket.empty() ? sockets_.owner_of(gid) : end.socket;
  // A peer whose address was blotted out is better known by its GID.
  const bool redacted = !gid.empty() && socket.find_first_of("xX*") != std::string::npos &&
                        socket.find_first_not_of("xX*.0123456789") == std::string::npos;
  for (const std::string& name :
       {end.host, hosts_.owner_of(gid), redacted ? gid : hosts_.owner_of(socket), socket})
    if (!name.empty()) return name;
  return gid;
}

}  // namespace fabscope::mlx5
