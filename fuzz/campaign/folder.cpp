#include "fuzz/campaign/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/input_error.h"
#include "core/base/text.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

std::string plain_name(std::string name) {
  std::ranges::replace(name, '/', '_');
  std::ranges::replace(name, '\0', '_');
  return name.empty() || name.starts_with('.') ? "_" + name : name;
}

}  // namespace

Shard Shard::from_text(std::string_view text) {
  constexpr std::uint64_t max_count = 1'000'000;
  const std::size_t slash = text.find('/');
  const auto index = parse_number(text.substr(0, slash));
  const auto count = slash == std::string_view::npos ? 0 : parse_number(text.substr(slash + 1));
  if (!index || !count || *count == 0 || *count > max_count || *index > *count)
    throw InputError("--shard {}: give I/N, such as 3/8, with I up to N and N from 1 to {}", text,
                     max_count);
  return {static_cast<std::uint32_t>(*index), static_cast<std::uint32_t>(*count)};
}

fs::path CampaignFolder::corpus_of(const std::string& target) const {
  return corpus() / plain_name(target);
}

fs::path CampaignFolder::log_of(const std::string& job) const {
  return logs() / plain_name(job + ".log");
}

fs::path CampaignFolder::artifact_of(const std::string& job) const {
  return logs() / plain_name(job + ".crash");
}

fs::path CampaignFolder::scratch_of(const std::string& session) const {
  return root / plain_name("running-" + session);
}

CampaignFolder CampaignFolder::of(Shard shard) const {
  return {shards() / fmt::format("{}-of-{}", shard.index, shard.count)};
}

bool CampaignFolder::holds_campaign() const {
  std::error_code ignored;
  return std::ranges::any_of(std::array{database(), corpus(), findings(), shards(), slurm()},
                             [&](const fs::path& part) { return fs::exists(part, ignored); });
}

void CampaignFolder::require_campaign() const {
  std::error_code ignored;
  if (!holds_campaign())
    throw InputError(
        "{}: {}", root.string(),
        fs::exists(root, ignored) ? "this is not the folder of a campaign" : "no such folder");
}

bool CampaignFolder::is_running(const std::string& session) const {
  const int descriptor = open((scratch_of(session) / "lock").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool locked = lockf(descriptor, F_TEST, 0) != 0 && (errno == EACCES || errno == EAGAIN);
  close(descriptor);
  return locked;
}

SessionLock::SessionLock(fs::path scratch) : scratch_(std::move(scratch)) {
  make_folder(scratch_);
  descriptor_ = open((scratch_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0 || lockf(descriptor_, F_TLOCK, 0) != 0)
    throw InputError("{}: cannot lock a file here: {}", scratch_.string(),
                     std::generic_category().message(errno));
}

SessionLock::~SessionLock() {
  close(descriptor_);
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    if (!entry.path().filename().string().starts_with('.')) entries.push_back(entry.path());
  std::ranges::sort(entries);
  return entries;
}

}  // namespace fabscope
