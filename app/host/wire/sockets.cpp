#include "app/host/wire/sockets.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "replay/io/interruption.h"

namespace fabscope::outside {
namespace {

bool is_abandoned(const sockaddr_un& address, int type) {
  std::error_code ignored;
  if (!is_socket(std::filesystem::symlink_status(address.sun_path, ignored))) return false;
  // A socket of another type refuses with EPROTOTYPE, so its owner is not disturbed.
  const File probe(socket(AF_UNIX, (type == SOCK_DGRAM ? SOCK_SEQPACKET : SOCK_DGRAM), 0));
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

void fail_to(std::string_view deed, int error) {
  throw InputError("--wire: cannot {}: {}", deed, std::generic_category().message(error));
}

sockaddr_un socket_address(const std::string& path) {
  sockaddr_un address{AF_UNIX};
  if (path.size() >= sizeof address.sun_path)
    throw InputError("--wire: the path of a socket has at most {} bytes, and '{}' has more",
                     sizeof address.sun_path - 1, path);
  path.copy(address.sun_path, path.size());
  return address;
}

bool wait_to_read(int descriptor, std::optional<Time> longest) {
  // A signal may come just before the wait, so that is done in pieces.
  constexpr Time piece = std::chrono::milliseconds(200);
  for (Time left = std::max(longest.value_or(Time::max()), Time());; left -= piece) {
    if (was_interrupted()) throw WireClosed("the run was interrupted");
    pollfd wait{descriptor, POLLIN};
    const timespec timeout{0, std::min(left, piece).count()};
    if (ppoll(&wait, 1, &timeout, nullptr) > 0) return true;
    if (left <= piece) return false;
  }
}

BoundSocket::BoundSocket(std::string path, int type)
    : path_(std::move(path)), file_(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  const sockaddr_un address = socket_address(path_);
  if (is_abandoned(address, type)) unlink(path_.c_str());
  if (!file_ || bind(get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    fail_to(fmt::format("make the socket {}", path_));
  unfinished_.emplace(path_);
}

BoundSocket::~BoundSocket() { unlink(path_.c_str()); }

std::unique_ptr<Wire> open_wire(std::string_view place) {
  const std::size_t colon = std::min(place.find(':'), place.size());
  const std::string_view kind = place.substr(0, colon);
  const std::string rest(place.substr(std::min(colon + 1, place.size())));
  const std::vector<std::string_view> paths = split(rest, ',');
  if (kind == "dgram" && paths.size() == 2 && !paths[0].empty() && !paths[1].empty())
    return open_datagram_wire(std::string(paths[0]), std::string(paths[1]));
  if (kind == "tap" && !rest.empty()) return open_tap_wire(rest);
  if (kind == "step" && !rest.empty()) return open_step_wire(rest);
  throw InputError("--wire takes {}, not '{}'", wire_forms, place);
}

}  // namespace fabscope::outside
