#pragma once

#include "fuzz/campaign/reader.h"

namespace fabscope {

/// Writes a campaign's database. Several processes may have it open at once.
class CampaignStore {
 public:
  /// Makes what is missing. A new database starts with the findings that the folder has as files.
  explicit CampaignStore(const CampaignFolder& folder);

  [[nodiscard]] const CampaignFolder& folder() const { return reader_.folder(); }
  /// It sees what has been committed.
  [[nodiscard]] const CampaignReader& reader() const { return reader_; }

  /// Commits all that `change` writes, or none of it. The functions below belong inside.
  void transact(const std::function<void()>& change);

  void save(const JobRecord& job);
  void save(const CoverageSample& sample);
  /// Adds to those that its session has.
  void save(const ModuleMarks& reached);
  /// Adds it, or replaces the one with its signature.
  void save(const CampaignFinding& finding);
  /// Saves it unless its cause is known from the same build of a module, and says whether it did.
  bool add_if_new(const CampaignFinding& finding);

 private:
  CampaignReader reader_;
  Database database_;
};

}  // namespace fabscope
