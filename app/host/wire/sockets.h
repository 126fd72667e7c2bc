#pragma once

// What the kinds of wire share.

#include <sys/un.h>

#include <cerrno>

#include "app/host/libraries/wire/wire.h"
#include "app/host/wire/wire.h"
#include "replay/io/unfinished_file.h"

namespace fabscope::outside {

using wire::File;

inline constexpr std::size_t max_frame_size = 16'384;

[[noreturn]] void fail_to(std::string_view deed, int error = errno);

/// Throws InputError if the path is too long for one.
[[nodiscard]] sockaddr_un socket_address(const std::string& path);

/// Whether it has become readable in that time; none is for ever. Throws WireClosed if the
/// user has interrupted.
bool wait_to_read(int descriptor, std::optional<Time> longest);

/// A Unix socket at a path, which goes with it. One that nobody uses any more is replaced.
class BoundSocket : Immovable {
 public:
  BoundSocket(std::string path, int type);
  ~BoundSocket() override;

  [[nodiscard]] int get() const { return file_.get(); }

 private:
  std::string path_;
  File file_;
  std::optional<UnfinishedFile> unfinished_;
};

[[nodiscard]] std::unique_ptr<Wire> open_datagram_wire(const std::string& local,
                                                       const std::string& remote);
[[nodiscard]] std::unique_ptr<Wire> open_tap_wire(const std::string& name);
[[nodiscard]] std::unique_ptr<Wire> open_step_wire(const std::string& path);

}  // namespace fabscope::outside
