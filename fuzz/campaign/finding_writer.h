#pragma once

#include <deque>

#include "fuzz/campaign/store.h"
#include "replay/io/child.h"

namespace fabscope {

/// Minimises findings and writes their files, one at a time in a child process, so that the workers
/// are not kept waiting. What it does not get to stays in the database for the next one.
class FindingWriter {
 public:
  /// It starts with the findings that ended sessions left unfiled.
  FindingWriter(const Registry& registry, CampaignStore& store,
                const std::filesystem::path& scratch);

  void add(CampaignFinding finding) { waiting_.push_back(std::move(finding)); }
  [[nodiscard]] bool is_idle() const { return waiting_.empty(); }
  /// Never waits. Gives a finding once it is filed.
  std::optional<CampaignFinding> poll();

 private:
  [[nodiscard]] int file_in_child(const CampaignFinding& finding) const;
  [[nodiscard]] KeptFailure result_for(const CampaignFinding& finding, int status) const;

  const Registry& registry_;
  CampaignStore& store_;
  std::filesystem::path scratch_;
  std::deque<CampaignFinding> waiting_;
  std::unique_ptr<Child> child_;  ///< At work on the first of them.
};

}  // namespace fabscope
