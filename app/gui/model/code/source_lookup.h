#pragma once

// From the bare name of a file in a stack to its text.

#include "app/gui/model/code/source_folders.h"
#include "replay/io/source_file.h"
#include "replay/run/source_stacks.h"

namespace fabscope::gui {

struct FoundSource {
  /// How it compares with the file that the code was built from.
  enum class Match : std::uint8_t { same, changed, newer_than_build, unknown, one_of_several };

  std::string name;
  std::shared_ptr<const SourceText> source;  ///< Null if it was not read.
  Match match = Match::unknown;
  std::filesystem::path unconfirmed;  ///< The folder to ask the user about, if that may help.
  std::string problem;                ///< Otherwise why it was not read.
};

/// What is known of where the sources of one trace or module are.
struct SourceClues {
  std::vector<SourceStamp> stamps;
  std::filesystem::path likely_folder;  ///< For a file that has no stamp.
};

/// Where it was recorded, or else below a confirmed folder to which its tree may have been moved.
/// The frame's function, if it has one, tells files of one name apart.
[[nodiscard]] FoundSource find_source(SourceFolders& folders, const SourceClues& clues,
                                      const SourceFrame& frame);

}  // namespace fabscope::gui
