#pragma once

#include "app/gui/model/capture/source.h"

namespace fabscope::gui {

/// The states that objects have been through since they were made, however long ago. They are
/// searched for in the background, and only for the objects that are asked about.
class StatePaths {
 public:
  struct Step {
    Seq seq = Seq::none;
    std::string state;
  };

  /// Up to the object's latest event, as far as they have been found; of thousands, the last.
  [[nodiscard]] std::span<const Step> of(const Object& object);
  [[nodiscard]] bool is_searching() const { return next() != never; }
  /// Goes on for a few milliseconds.
  void search(Source& source);

 private:
  struct Path {
    std::vector<Step> steps;
    Seq searched = Seq::none;
    Seq wanted = Seq::none;
  };

  [[nodiscard]] Seq next() const;

  std::map<ObjectId, Path> paths_;
};

}  // namespace fabscope::gui
