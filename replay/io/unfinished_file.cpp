#include "replay/io/unfinished_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

namespace fabscope {
namespace {

// A signal handler can reach nothing but a global, and take no lock.
std::array<std::atomic<const UnfinishedFile*>, 64> unfinished_files;

/// std::filesystem allocates, which a signal handler must not.
void remove_in_handler(const char* path) {
  if (const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW); folder >= 0) {
    alignas(dirent64) std::array<char, 4096> entries{};
    for (ssize_t size = 0;
         (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;)
      for (const char* at = entries.data(); at < entries.data() + size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(at);
        unlinkat(folder, entry->d_name, 0);
        at += entry->d_reclen;
      }
    rmdir(path);
  } else {
    unlink(path);
  }
}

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
    if (file != nullptr && file->process_ == getpid()) remove_in_handler(file->path_.c_str());
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

void UnfinishedFile::remove_all_on(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action = {};
  action.sa_handler = on_interrupt;
  sigaction(signal, &action, nullptr);
}

}  // namespace fabscope
