#pragma once

// Start-up: which devices a process uses, what it tells its peers, and which peers it can reach.

#include <functional>

#include "core/transports/btl/wire/config.h"

namespace fabscope::btl {

struct ConfigFiles {
  std::string local;
  std::string remote;
};

struct Component {
  /// Is told of each lookup, with the layout and text of the file.
  using Observer = std::function<void(std::string_view, std::string_view, const Lookup&)>;

  const ConfigFiles* files;
  std::string_view host;
  Observer observer;

  [[nodiscard]] Lookup local_device(unsigned cpu) const;
  [[nodiscard]] Lookup matching_device(std::string_view peer, std::string_view peer_device) const;

  struct Processor {
    std::uint32_t affinity = 1;  ///< A bit for each CPU.
    bool powerpc = false;
    std::string_view device_file;  ///< The one that exists.
  };
  /// The device of each module. None if the component is disabled.
  [[nodiscard]] std::vector<std::string> find_modules(const Processor& processor) const;
  [[nodiscard]] Bytes publish(std::span<const std::string> devices) const;
  /// The peer's device that is wired to `device`, from what the peer published.
  [[nodiscard]] std::optional<std::string> match_peer(ByteView published,
                                                      std::string_view device) const;
};

}  // namespace fabscope::btl
