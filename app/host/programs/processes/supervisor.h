#pragma once

#include <sys/types.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <optional>

#include "app/host/libraries/wire/wire.h"
#include "core/trace/event.h"

namespace fabscope::host {

/// A process that runs the commands. When this object or its process ends, however that happens,
/// the supervisor ends all that they have started, and removes the run's folder.
class Supervisor : Immovable {
 public:
  struct News {
    std::size_t command = 0;
    pid_t process = 0;
    std::optional<int> wait_status;  ///< Nothing if it has only just started.
  };
  using Environment = std::map<std::string, std::string>;

  /// Throws InputError.
  Supervisor(const std::vector<std::string>& commands, const Environment& environment,
             std::filesystem::path folder);
  ~Supervisor() override { dismiss(); }

  void start(std::size_t command) const;
  /// Readable when there is news.
  [[nodiscard]] int socket() const { return socket_.get(); }
  /// Throws InputError if the supervisor has gone.
  [[nodiscard]] News receive();
  [[nodiscard]] pid_t id() const { return id_; }
  /// Returns when no program is left.
  void dismiss();

 private:
  void remove_folder() const;

  std::filesystem::path folder_;
  wire::File socket_;
  wire::Receiver receiver_;
  pid_t id_ = 0;
};

/// Throws InputError.
[[nodiscard]] std::array<wire::File, 2> make_socket_pair(int type);

/// Throws InputError.
[[noreturn]] void fail_to(std::string_view deed, int error = errno);

}  // namespace fabscope::host
