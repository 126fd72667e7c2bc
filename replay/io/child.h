#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>

#include "core/trace/event.h"

namespace fabscope {

/// A child process that never outlives its parent, or this object.
class Child : Immovable {
 public:
  /// Runs `work` in a copy of this process, and exits with its result.
  explicit Child(const std::function<int()>& work);
  /// Runs a program, with both its outputs going to `log`. Given a folder for its temporary files,
  /// it can be killed without leaving any elsewhere.
  Child(const std::vector<std::string>& command, const std::filesystem::path& log,
        const std::filesystem::path& temporary = {});
  ~Child() override;

  /// Its exit status, or 128 plus the signal that ended it; nothing while it runs.
  std::optional<int> poll();
  int wait();
  void send(int signal) const;
  [[nodiscard]] pid_t id() const { return pid_; }

 private:
  std::optional<int> reap(int options);

  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace fabscope
