#include "replay/io/progress.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

namespace fabscope {
namespace {

// Files and captures are read at every depth, by code that has no other business with a terminal.
thread_local ProgressListener* progress_listener = nullptr;

}  // namespace

ProgressListener::ProgressListener() : outer_(std::exchange(progress_listener, this)) {}

ProgressListener::~ProgressListener() { progress_listener = outer_; }

void report_progress(const std::function<std::string()>& describe) {
  if (progress_listener != nullptr) progress_listener->hear(describe);
}

std::string reading_text(const std::string& name, std::uint64_t done, std::uint64_t total) {
  return fmt::format("Reading {}: {}", std::filesystem::path(name).filename().string(),
                     total == 0 ? fmt::format("{} MiB", done >> 20U)
                                : fmt::format("{}%", 100 * std::min(done, total) / total));
}

}  // namespace fabscope
