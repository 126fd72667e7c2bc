#pragma once

#include <list>

#include "app/window_request.h"
#include "replay/record.h"
#include "replay/store/capture_reader.h"

namespace fabscope::gui {

/// The events behind the window. They always come from a capture: the user's own, or a temporary
/// one that a pcap was imported into or that a live scenario is being recorded into.
class Source : Pinned {
 public:
  /// Throws InputError.
  Source(const Registry& registry, const std::string& file, const Recipe& variation);

  [[nodiscard]] std::uint64_t event_count() const { return reader_->event_count(); }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  /// Of a live scenario.
  [[nodiscard]] const std::optional<Recipe>& recipe() const { return recipe_; }
  [[nodiscard]] bool growing() const { return run_ && !run_->ended(); }
  /// What the user should know about the file, or nothing.
  [[nodiscard]] std::string warning() const;

  /// The event of the first error that the scenario did not mean to happen.
  [[nodiscard]] std::optional<Seq> first_failure(const Registry& registry) const;

  /// Runs a live scenario until it has that event, or has ended.
  void extend_to(Seq seq);
  /// Null past the end. The pointer keeps the event's text and bytes alive.
  [[nodiscard]] std::shared_ptr<const Event> event_at(Seq seq);
  /// Brings any state of this source to the event, from where it is if that is near.
  void fold_to(State& state, Seq seq);

 private:
  std::optional<TemporaryFolder> folder_;
  std::optional<Recipe> recipe_;
  std::optional<SeededChoices> choices_;
  std::optional<CaptureWriter> writer_;
  std::unique_ptr<Run> run_;
  std::unique_ptr<CaptureReader> reader_;
  std::list<std::shared_ptr<const Batch>> recent_batches_;
  std::vector<Finding> findings_;
  std::string import_warning_;
};

}  // namespace fabscope::gui
