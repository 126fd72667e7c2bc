#pragma once

#include <atomic>
#include <filesystem>

#include "core/trace/event.h"

namespace fabscope {

/// While it lives, Ctrl-C removes the file. An empty report would pass for one without failures.
class UnfinishedFile : Pinned {
 public:
  explicit UnfinishedFile(const std::filesystem::path& path);
  ~UnfinishedFile() override;

  /// Takes SIGINT, SIGTERM and SIGHUP, unless they are ignored. They still end the program.
  static void remove_all_on_interrupt();

 private:
  static void on_interrupt(int signal);

  std::string path_;
  int process_;  ///< A child that is forked must leave its parent's files alone.
  std::atomic<const UnfinishedFile*>* slot_ = nullptr;
};

}  // namespace fabscope
