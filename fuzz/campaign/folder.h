#pragma once

// Where a campaign keeps what.

#include "replay/io/files.h"

namespace fabscope {

struct Shard {
  std::uint32_t index = 0;  ///< Counted from 0 or from 1, as the user's scheduler does.
  std::uint32_t count = 1;

  /// From "I/N". Throws InputError.
  static Shard from_text(std::string_view text);
};

struct CampaignFolder {
  std::filesystem::path root;

  [[nodiscard]] std::filesystem::path database() const { return root / "campaign.db"; }
  [[nodiscard]] std::filesystem::path corpus() const { return root / "corpus"; }
  [[nodiscard]] std::filesystem::path findings() const { return root / "findings"; }
  [[nodiscard]] std::filesystem::path logs() const { return root / "logs"; }
  [[nodiscard]] std::filesystem::path shards() const { return root / "shards"; }
  [[nodiscard]] std::filesystem::path slurm() const { return root / "slurm"; }

  // These names may come from a database, and never lead out of the folder.
  [[nodiscard]] std::filesystem::path corpus_of(const std::string& target) const;
  [[nodiscard]] std::filesystem::path log_of(const std::string& job) const;
  [[nodiscard]] std::filesystem::path artifact_of(const std::string& job) const;
  [[nodiscard]] std::filesystem::path scratch_of(const std::string& session) const;

  /// Each shard has a whole campaign folder of its own.
  [[nodiscard]] CampaignFolder of(Shard shard) const;
  [[nodiscard]] bool holds_campaign() const;
  /// Throws InputError unless it holds one.
  void require_campaign() const;
  /// Whether another process holds that session's SessionLock.
  [[nodiscard]] bool is_running(const std::string& session) const;
};

/// Owns a session's scratch folder, and shows that the session lives. The system releases the lock
/// however the process ends.
class SessionLock : Immovable {
 public:
  explicit SessionLock(std::filesystem::path scratch);
  ~SessionLock() override;

 private:
  std::filesystem::path scratch_;
  int descriptor_ = -1;
};

/// What a folder holds, by name and without hidden files; nothing if it is missing.
[[nodiscard]] std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace fabscope
