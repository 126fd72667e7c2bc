#include "replay/unfinished_file.h"

#include <unistd.h>

#include <csignal>

namespace fabscope {
namespace {

// A signal handler can reach nothing but a global, and take no lock.
std::array<std::atomic<const UnfinishedFile*>, 64> unfinished_files;

}  // namespace

UnfinishedFile::UnfinishedFile(const std::filesystem::path& path)
    : path_(std::filesystem::absolute(path)), process_(getpid()) {
  for (auto& slot : unfinished_files) {
    const UnfinishedFile* vacant = nullptr;
    if (!slot.compare_exchange_strong(vacant, this)) continue;
    slot_ = &slot;
    break;
  }
}

UnfinishedFile::~UnfinishedFile() {
  if (slot_ != nullptr) *slot_ = nullptr;
}

void UnfinishedFile::on_interrupt(int signal) {
  for (const UnfinishedFile* file : unfinished_files)
    if (file != nullptr && file->process_ == getpid()) unlink(file->path_.c_str());
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

void UnfinishedFile::remove_all_on_interrupt() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action = {};
    action.sa_handler = on_interrupt;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace fabscope
