#pragma once

#include <atomic>
#include <filesystem>

#include "core/trace/event.h"

namespace fabscope {

/// While it lives, Ctrl-C removes the file, or the folder and the files in it. An empty report
/// would pass for one without failures.
class UnfinishedFile : Immovable {
 public:
  explicit UnfinishedFile(const std::filesystem::path& path);
  ~UnfinishedFile() override;

  /// Takes the signal, unless it is ignored. It still ends the program.
  static void remove_all_on(int signal);

 private:
  static void on_interrupt(int signal);

  std::string path_;
  int process_;  ///< A child that is forked must leave its parent's files alone.
  std::atomic<const UnfinishedFile*>* slot_ = nullptr;
};

}  // namespace fabscope
