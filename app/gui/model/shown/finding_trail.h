#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// The finding that is being looked into: the one on the current event, or the one from which the
/// user has gone to a cause or to an earlier event about its objects, and then step by step.
class FindingTrail {
 public:
  /// Once in each frame.
  void follow(const Document& document);
  void leave() { finding_.reset(); }

  /// Null if there is none.
  [[nodiscard]] const Finding* finding() const { return finding_ ? &*finding_ : nullptr; }
  /// The same, if it is on another event than the current one.
  [[nodiscard]] const Finding* finding_ahead() const {
    return finding_ && finding_->seq != cursor_ ? &*finding_ : nullptr;
  }

 private:
  [[nodiscard]] bool is_cause(Source& source, Seq seq) const;

  std::optional<Finding> finding_;
  std::vector<ObjectId> objects_;  ///< Those involved in it, and their peers.
  Seq cursor_ = Seq::none;
  std::uint64_t generation_ = 0;
};

/// How far back a chain of causes is followed.
inline constexpr std::size_t max_cause_count = 512;

}  // namespace fabscope::gui
