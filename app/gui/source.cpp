#include "app/gui/source.h"

#include <algorithm>

#include "replay/trace_file.h"

namespace fabscope::gui {
namespace {

/// Null for a scenario. Text is one if it parses as one, since its comments may quote a log.
std::unique_ptr<StoredTrace> open_unless_scenario(const std::string& file, const Registry& registry,
                                                  const Recipe& variation) {
  std::error_code ignored;
  std::string as_scenario;
  if (file != "-" && !std::filesystem::is_other(file, ignored)) {
    if (!std::filesystem::is_regular_file(file, ignored) || file.ends_with(".fab")) return nullptr;
    try {
      const Recipe found = find_scenario(file);
      as_scenario = "\nAs a scenario: ";
      static_cast<void>(prepare_scenario({found.name, found.text, variation.settings}, registry));
      return nullptr;
    } catch (const InputError& error) {
      if (!as_scenario.empty()) as_scenario += error.what();
    }
  }
  try {
    return std::make_unique<StoredTrace>(open_trace(file), registry);
  } catch (const InputError& error) {
    throw InputError(error.what() + as_scenario);
  }
}

}  // namespace

Source::Source(const Registry& registry, const std::string& file, const Recipe& variation) {
  std::filesystem::path capture;
  if (const std::unique_ptr<StoredTrace> trace = open_unless_scenario(file, registry, variation)) {
    capture = trace->path();
    // The temporary file goes with the trace, so it moves to a folder that stays.
    if (capture != file) {
      capture = folder_.emplace().path() / "shown.fabcap";
      std::filesystem::rename(trace->path(), capture);
      for (const std::string& warning : trace->warnings())
        import_warning_ += (import_warning_.empty() ? "" : "; ") + warning;
    }
  } else {
    capture = folder_.emplace().path() / "shown.fabcap";
    const Recipe found = find_scenario(file);
    const Recipe& recipe = recipe_.emplace(Recipe{found.name, found.text, variation.settings,
                                                  variation.defects, variation.seed.value_or(1)});
    CaptureWriter& writer =
        writer_.emplace(capture, Overwrite::refuse, metadata_for(recipe, registry));
    run_ =
        std::make_unique<Run>(prepare_scenario(recipe, registry), registry,
                              choices_.emplace(variation.seed.value_or(1)), writer, recipe.defects);
    writer.flush();
  }
  reader_ = std::make_unique<CaptureReader>(capture);
  static_cast<void>(event_at(Seq{1}));
  reader_->require_events();
  findings_ = reader_->findings();
}

std::string Source::warning() const { return folder_ ? import_warning_ : reader_->warning(); }

std::optional<Seq> Source::first_failure(const Registry& registry) const {
  const Scenario scenario = recorded_scenario(reader_->metadata(), registry);
  const auto failure = std::ranges::find_if(
      findings_, [&](const Finding& it) { return is_unexpected(it, scenario); });
  return failure == findings_.end() ? std::nullopt : std::optional(failure->seq);
}

void Source::extend_to(Seq seq) {
  if (!growing() || !writer_ || raw(seq) <= event_count()) return;
  while (run_->state().seq() < seq && run_->step()) {
  }
  if (run_->ended())
    writer_->finish(Outcome::of(*run_).verdict_text());
  else
    writer_->flush(&run_->state());
  reader_->refresh();
  if (findings_.size() != run_->findings().size()) findings_ = in_event_order(run_->findings());
}

std::shared_ptr<const Event> Source::event_at(Seq seq) {
  constexpr std::size_t cached_batch_count = 64;
  const auto found = std::ranges::find_if(recent_batches_, [&](const auto& batch) {
    return batch->events().front().seq <= seq && seq <= batch->events().back().seq;
  });
  if (found != recent_batches_.end()) {
    recent_batches_.splice(recent_batches_.begin(), recent_batches_, found);
  } else {
    auto batch = reader_->batch_at(seq);
    if (!batch) return nullptr;
    recent_batches_.push_front(std::move(batch));
    if (recent_batches_.size() > cached_batch_count) recent_batches_.pop_back();
  }
  const auto& batch = recent_batches_.front();
  return {batch, &batch->events()[raw(seq) - raw(batch->events().front().seq)]};
}

void Source::fold_to(State& state, Seq seq) {
  constexpr std::uint64_t near = 65'536;
  if (seq < state.seq() || raw(seq) - raw(state.seq()) > near) state = reader_->state_at(seq);
  while (state.seq() < seq) {
    const auto event = event_at(Seq{raw(state.seq()) + 1});
    if (!event) break;
    state.apply(*event);
  }
}

}  // namespace fabscope::gui
