#pragma once

#include "app/gui/views/code/source_listing.h"

namespace fabscope::gui {

/// A module's files with what no run has reached in each, beside the source of the chosen one.
class CoverageBrowser {
 public:
  void draw(UiHost& ui, Box box);

 private:
  std::filesystem::path file_;
  unsigned line_ = 0;
  std::uint64_t choice_count_ = 0;
  RowList places_;
  SourceListing listing_;
};

}  // namespace fabscope::gui
