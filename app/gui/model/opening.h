#pragma once

#include <future>
#include <thread>

#include "app/gui/model/incremental_job.h"
#include "core/scenario/registry.h"
#include "replay/io/files.h"
#include "replay/store/metadata.h"
#include "replay/survey/survey.h"

namespace fabscope::gui {

/// A file that is ready to be shown: a capture, or a scenario to run live.
struct Opened {
  std::string file;
  std::filesystem::path capture;
  std::shared_ptr<TemporaryFolder> folder;  ///< Holds the capture, unless that is the file itself.
  std::optional<RunConfig> config;
  std::string warning;
  std::shared_ptr<const Surveyed> import;  ///< What importing it has found. Null for a capture.
  bool is_read_whole = true;               ///< False for an import whose file breaks off.
  std::uint64_t search_seed = 1;           ///< The first that a search of its schedules tries.
};

/// Recognises a file, and imports it if need be, on a thread of its own. Dropping it cancels that.
class Opening : Immovable {
 public:
  /// What to do with a capture whose writer has not committed an event yet.
  enum class IfEmpty : bool { refuse, wait };

  /// `variation` has the seed, settings and defects for a scenario.
  Opening(const Registry& registry, const std::string& file, const RunConfig& variation,
          IfEmpty if_empty);
  ~Opening() override;

  [[nodiscard]] Progress progress() const;
  [[nodiscard]] bool awaits_writer() const;
  /// Nothing if it is not ready by then. Throws InputError.
  [[nodiscard]] std::optional<Opened> result(Deadline deadline) const;
  /// Waits until the kind of file is known. If it has none, `result` then throws.
  void await_recognition() const { recognition_.wait(); }

 private:
  struct Work;

  [[nodiscard]] bool ends_by(Deadline deadline) const;

  std::shared_ptr<Work> work_;
  std::future<void> recognition_;
  std::shared_future<Opened> outcome_;
  std::thread thread_;
};

}  // namespace fabscope::gui
