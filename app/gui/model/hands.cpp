#include "app/gui/model/hands.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "core/sim/packet_strike.h"
#include "fuzz/pct_choices.h"
#include "replay/diff.h"

namespace fabscope::gui {
namespace {

Recipe recipe_of(const Document& document) {
  const std::optional<Recipe>& recipe = document.source().metadata().recipe;
  if (!recipe) throw InputError("an imported trace has no scenario to run");
  return *recipe;
}

std::shared_ptr<LiveRun> rerun_of(Document& document, const Recipe& recipe) {
  document.playback.playing = false;
  document.catch_up();
  return std::make_shared<LiveRun>(document.registry, recipe, document.source().path());
}

/// Follows the record to the current event, and gives the run to `then`.
void execute_again(Document& document, const Recipe& recipe,
                   std::function<void(const std::shared_ptr<LiveRun>&)> then) {
  document.start({{"Running again up to here"},
                  [run = rerun_of(document, recipe), target = document.cursor(),
                   then = std::move(then)](Progress& progress) {
                    progress.reach(raw(run->head()), raw(target));
                    if (run->advance_towards(target)) return true;
                    run->leave_record();
                    then(run);
                    return false;
                  }});
}

void require_same_run(Document& document, LiveRun& run, Seq seq) {
  run.commit();
  const EventPtr again = Source(run.capture()).event_at(seq);
  const EventPtr recorded = document.source().event_at(seq);
  if (!again || !recorded || !are_alike(*again, *recorded, false))
    throw InputError(
        "this version does not reproduce the capture; 'replay' shows where it differs");
}

/// The document is left as it was if `statement` or the injection throws.
void inject_here(Document& document, const std::function<std::string(const Run&)>& statement) {
  const auto act = [&document, statement](LiveRun& run) {
    if (run.run().ended()) throw InputError("the run has ended here; go back to an earlier event");
    const std::string text = statement(run.run());
    run.inject(text);
    document.has_unsaved_work = true;
    document.remark = "Done by hand: " + text.substr(text.starts_with('!') ? 1 : 0);
  };
  document.playback.playing = false;
  if (LiveRun* run = document.live(); run != nullptr && run->stands_at(document.cursor())) {
    act(*run);
    document.move_to(run->head());
    return;
  }
  execute_again(document, recipe_of(document),
                [&document, act, here = document.cursor()](const std::shared_ptr<LiveRun>& run) {
                  require_same_run(document, *run, here);
                  act(*run);
                  document.adopt(run, here);
                  document.move_to(run->head());
                });
}

void vary_from_here(Document& document, const Recipe& recipe, const std::string& remark) {
  execute_again(document, recipe,
                [&document, remark, here = document.cursor()](const std::shared_ptr<LiveRun>& run) {
                  document.adopt(run, std::min(here, run->head()));
                  document.has_unsaved_work = true;
                  document.remark = remark;
                });
}

/// Runs one schedule after another, a few steps at a time.
class ScheduleSearch final : TraceObserver {
 public:
  ScheduleSearch(const Registry& registry, Recipe recipe)
      : registry_(registry),
        recipe_(std::move(recipe)),
        scenario_(prepare_scenario(recipe_, registry)) {}

  [[nodiscard]] std::uint64_t tried_count() const { return tried_count_; }

  /// Gives a schedule that fails, ready to be run again, as soon as there is one.
  std::shared_ptr<LiveRun> go_on() {
    constexpr int steps_in_a_piece = 1000;
    if (!run_) {
      choices_ = next_choices();
      run_ = std::make_unique<Run>(scenario_, registry_, *choices_,
                                   static_cast<TraceObserver&>(*this), recipe_.defects);
    }
    for (int count = 0; run_->step(); ++count)
      if (count == steps_in_a_piece) return nullptr;
    const Verdict verdict = std::exchange(run_, nullptr)->verdict();
    if (!verdict.unexpected.empty() || !std::ranges::all_of(verdict.unmet, &Unmet::unreached)) {
      Recipe found = recipe_;
      found.seed = seed();
      return std::make_shared<LiveRun>(registry_, found, "", next_choices());
    }
    ++tried_count_;
    return nullptr;
  }

 private:
  void on_choice(const Choice& /*choice*/) override { horizon_ += tried_count_ == 0 ? 1 : 0; }

  [[nodiscard]] std::uint64_t seed() const { return recipe_.seed.value_or(1) + tried_count_; }
  [[nodiscard]] std::unique_ptr<ChoiceSource> next_choices() const {
    if (tried_count_ % 2 == 0) return std::make_unique<SeededChoices>(seed());
    return std::make_unique<PctChoices>(seed(), horizon_);
  }

  const Registry& registry_;
  Recipe recipe_;
  Scenario scenario_;
  std::uint64_t tried_count_ = 0;
  std::uint64_t horizon_ = 0;  ///< How many choices the first run made.
  std::unique_ptr<ChoiceSource> choices_;
  std::unique_ptr<Run> run_;
};

/// A file that is copied a piece at a time.
struct CaptureCopy {
  CaptureCopy(const std::filesystem::path& path, Overwrite overwrite)
      : file(path, overwrite), output(file.working_path(), std::ios::binary) {}

  /// Returns true while there is more.
  bool copy_piece(const std::filesystem::path& from, Progress& progress) {
    constexpr std::size_t piece = std::size_t{1} << 20U;
    if (!input.is_open()) input.open(from, std::ios::binary);
    std::string buffer(piece, '\0');
    input.read(buffer.data(), std::ssize(buffer));
    output.write(buffer.data(), input.gcount()).flush();
    if (!output || (!input && !input.eof()))
      throw InputError(fmt::format("{}: cannot save the capture: {}", file.path().string(),
                                   std::generic_category().message(errno)));
    progress.reach(static_cast<std::uint64_t>(output.tellp()), file_size(from));
    return !input.eof();
  }

  OutputFile file;
  std::ofstream output;
  std::ifstream input;
};

}  // namespace

bool can_intervene(const Document& document) {
  return document.source().metadata().recipe.has_value();
}

void issue_operation(Document& document, const std::string& statement) {
  inject_here(document, [statement](const Run& /*run*/) { return statement; });
}

void strike_packet(Document& document, Seq sent, std::optional<std::uint64_t> bit) {
  inject_here(document, [sent, bit](const Run& run) {
    std::optional<PacketStrike> strike = PacketStrike::aim(run.faults(), sent);
    if (!strike)
      throw InputError(
          fmt::format("the message of event {} is not in flight on a cable", raw(sent)));
    strike->bit = bit;
    return strike->text();
  });
}

void switch_defect(Document& document, const std::string& name, bool on) {
  Recipe recipe = recipe_of(document);
  std::erase(recipe.defects, name);
  if (on) recipe.defects.push_back(name);
  vary_from_here(document, recipe,
                 fmt::format("{} is {}, from the start of the run", name, on ? "on" : "off"));
}

void reseed(Document& document, std::uint64_t seed) {
  Recipe recipe = recipe_of(document);
  recipe.seed = seed;
  vary_from_here(document, recipe, fmt::format("From here on, seed {} makes the choices", seed));
}

void restart(Document& document, Parameters settings) {
  Recipe recipe = recipe_of(document);
  recipe.settings = std::move(settings);
  const auto run = std::make_shared<LiveRun>(document.registry, recipe);
  document.cancel();
  document.adopt(run, Seq::none);
  document.move_to(run->head());
  document.has_unsaved_work = false;
}

void run_to_the_end(Document& document) {
  if (!document.can_grow()) return;
  document.start({{"Running"}, [&document](Progress& /*progress*/) {
                    if (document.live()->advance_towards(never)) return true;
                    document.catch_up();
                    document.go_to_telling_event();
                    return false;
                  }});
}

void explore(Document& document, std::uint64_t count) {
  document.playback.playing = false;
  document.start(
      {{"Trying schedules"},
       [&document, count,
        search = std::make_shared<ScheduleSearch>(document.registry, recipe_of(document)),
        found = std::shared_ptr<LiveRun>()](Progress& progress) mutable {
         if (!found) found = search->go_on();
         progress.reach(search->tried_count(), count);
         if (!found) {
           if (search->tried_count() < count) return true;
           document.remark = fmt::format("None of {} schedules fails", count);
           return false;
         }
         if (found->advance_towards(never)) return true;
         document.adopt(found, Seq::none);
         document.go_to_telling_event();
         document.has_unsaved_work = false;
         document.remark = fmt::format("Schedule {} fails", search->tried_count() + 1);
         return false;
       }});
}

std::optional<std::pair<std::string, std::string>> suggested_setting(const Document& document) {
  constexpr std::string_view option = "--set ";
  const std::optional<Recipe>& recipe = document.source().metadata().recipe;
  if (!recipe || !recipe->text.contains(option)) return std::nullopt;
  std::string word = recipe->text.substr(recipe->text.find(option) + option.size());
  word = word.substr(0, word.find_first_of(" ,;\n"));
  if (word.ends_with('.')) word.pop_back();
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || recipe->settings.contains(word.substr(0, equals)))
    return std::nullopt;
  return std::pair(word.substr(0, equals), word.substr(equals + 1));
}

void explore_suggestion(Document& document) {
  Parameters settings = recipe_of(document).settings;
  if (const auto setting = suggested_setting(document)) settings.insert(*setting);
  restart(document, std::move(settings));
  explore(document, usual_schedule_count);
}

void list_crossroads(Document& document, std::function<void(std::vector<Crossroads>)> found) {
  constexpr std::size_t max_count = 24;
  const auto run = rerun_of(document, recipe_of(document));
  const auto list = std::make_shared<std::vector<Crossroads>>();
  run->on_crossroads = [list, here = document.cursor()](Crossroads crossroads) {
    if (crossroads.after < here) list->clear();
    if (list->size() < max_count) list->push_back(std::move(crossroads));
  };
  document.start({{"Looking for choices"},
                  [run, list, found = std::move(found), here = document.cursor(),
                   last = document.source().last()](Progress& progress) {
                    constexpr std::uint64_t stride = 256;
                    progress.reach(raw(run->head()), raw(here));
                    run->advance_towards(std::min(last, run->head() + stride));
                    if (run->head() < last && !run->run().ended() && list->size() < max_count)
                      return true;
                    found(*list);
                    return false;
                  },
                  true});
}

void take_turn(Document& document, const Crossroads& crossroads, std::size_t option) {
  const auto run = rerun_of(document, recipe_of(document));
  run->turn_at(crossroads.index, option);
  document.start({{"Running again up to the choice"},
                  [&document, run, crossroads, option](Progress& progress) {
                    progress.reach(raw(run->head()), raw(crossroads.after));
                    if (run->advance_towards(crossroads.after + 1)) return true;
                    run->leave_record();
                    document.adopt(run, crossroads.after);
                    document.move_to(crossroads.after + 1);
                    document.has_unsaved_work = true;
                    document.remark = "Took another choice: " + crossroads.options.at(option);
                    return false;
                  }});
}

void save_as(Document& document, const std::filesystem::path& path, Overwrite overwrite) {
  std::error_code ignored;
  if (equivalent(path, document.source().path(), ignored) ||
      (!can_intervene(document) && equivalent(path, document.file(), ignored)))
    throw InputError(path.string() + ": this is the file that is open; choose another name");
  document.playback.playing = false;
  document.start(
      {{"Saving"},
       [&document, copy = std::make_shared<CaptureCopy>(path, overwrite)](Progress& progress) {
         if (document.can_grow()) {
           progress.label =
               fmt::format("Running to the end: event {}", raw(document.live()->head()));
           if (!document.live()->advance_towards(never)) document.move_to(document.cursor());
           return true;
         }
         document.catch_up();
         progress.label = "Saving";
         const Seq last = document.source().last();
         const bool goes_on = copy->copy_piece(document.source().path(), progress);
         if (document.poll() || document.source().last() != last)
           throw InputError("the capture is still being written; save it once that has ended");
         if (goes_on) return true;
         write_bookmarks(copy->file.working_path(), document.bookmarks());
         copy->file.commit();
         document.note_saved(copy->file.path());
         document.remark = "Saved as " + copy->file.path().string();
         return false;
       }});
}

}  // namespace fabscope::gui
