#pragma once

#include "app/gui/model/code/module_coverage.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// One source file under a heading that says how far it can be trusted, or else why it is not
/// shown.
class SourceListing {
 public:
  struct Options {
    unsigned line = 0;  ///< To light and scroll to, from 1.
    Colour colour = 0;
    std::uint64_t moment = 0;  ///< It scrolls there once for each.
    const driver::FileCoverage* coverage = nullptr;
    /// All the files in sight, whose folders are confirmed together.
    std::vector<const FoundSource*> neighbours;
  };

  void draw(UiHost& ui, Box box, const FoundSource& found, const Options& options);

 private:
  RowList rows_;
  std::optional<std::uint64_t> moment_;
};

}  // namespace fabscope::gui
