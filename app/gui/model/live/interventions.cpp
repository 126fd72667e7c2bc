#include "app/gui/model/live/interventions.h"

#include <algorithm>

#include "app/gui/model/live/module_watch.h"
#include "core/base/text.h"
#include "core/sim/packet_strike.h"
#include "replay/compare/diff.h"

namespace fabscope::gui {
namespace {

void require_current_module(const Document& document) {
  if (const std::string warning = module_warning(document.registry.module); !warning.empty())
    throw InputError(warning);
}

/// A new answer must not come from a module or scenario that the user has since replaced.
void require_current_files(const Document& document) {
  require_current_module(document);
  std::error_code ignored;
  if (const std::optional<RunConfig>& opened = document.opened().config;
      opened && std::filesystem::is_regular_file(opened->name, ignored) &&
      read_text(opened->name) != opened->text)
    throw InputError(document.title() + " has changed since it was opened; F5 reads it again");
}

std::shared_ptr<LiveRun> rerun_of(Document& document, const RunConfig& config) {
  document.playback.playing = false;
  document.catch_up();
  return std::make_shared<LiveRun>(document.registry, config, document.source().path());
}

/// Follows the record to the current event, and gives the run to `then`.
void execute_again(Document& document, const RunConfig& config,
                   std::function<void(const std::shared_ptr<LiveRun>&)> then) {
  document.start({{"Running again up to here"},
                  [run = rerun_of(document, config), target = document.cursor(),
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
  execute_again(document, config_of(document),
                [&document, act, here = document.cursor()](const std::shared_ptr<LiveRun>& run) {
                  require_same_run(document, *run, here);
                  act(*run);
                  document.adopt(run, here);
                  document.move_to(run->head());
                });
}

void vary_from_here(Document& document, const RunConfig& config, const std::string& remark) {
  execute_again(document, config,
                [&document, remark, here = document.cursor()](const std::shared_ptr<LiveRun>& run) {
                  document.adopt(run, std::min(here, run->head()));
                  document.has_unsaved_work = true;
                  document.remark = remark;
                });
}

std::string remark_on(const Exploration& search) {
  const Verdict& verdict = search.verdict;
  if (verdict.unexpected.empty() && std::ranges::all_of(verdict.unmet, &Unmet::unreached))
    return fmt::format("Tried {}; this is {}", counted(search.run_count(), "schedule"),
                       search.chosen.text());
  return fmt::format("Schedule {} fails: {}", search.run_count(), search.chosen.text());
}

}  // namespace

bool can_intervene(const Document& document) {
  return document.source().metadata().config.has_value() && !document.is_hosted();
}

RunConfig config_of(const Document& document) {
  if (document.live() != nullptr) return document.live()->config();
  const std::optional<RunConfig>& config = document.source().metadata().config;
  if (!config) throw InputError("an imported trace has no scenario to run");
  if (document.is_hosted())
    throw InputError(
        "another run would be without the hosted programs; 'fabscope host --seed N' has them");
  return *config;
}

void issue_operation(Document& document, const std::string& statement) {
  inject_here(document, [statement](const Run& /*run*/) { return statement; });
}

void strike_packet(Document& document, Seq sent, std::optional<std::uint64_t> bit) {
  inject_here(document, [sent, bit](const Run& run) {
    std::optional<PacketStrike> strike = PacketStrike::aim(run.faults(), sent);
    if (!strike) throw InputError("the message of event {} is not in flight on a cable", raw(sent));
    strike->bit = bit;
    return strike->text();
  });
}

void switch_defect(Document& document, const std::string& name, bool on) {
  RunConfig config = config_of(document);
  std::erase(config.defects, name);
  if (on) config.defects.push_back(name);
  vary_from_here(document, config,
                 fmt::format("{} is {}, from the start of the run", name, on ? "on" : "off"));
}

void reseed(Document& document, std::uint64_t seed) {
  RunConfig config = config_of(document);
  config.seed = seed;
  vary_from_here(document, config, fmt::format("From here on, seed {} makes the choices", seed));
}

void start_afresh(Document& document, const RunConfig& config) {
  require_current_module(document);
  const auto run = std::make_shared<LiveRun>(document.registry, config);
  document.cancel();
  document.adopt(run, Seq::none);
  document.move_to(run->head());
  document.has_unsaved_work = false;
}

void restart(Document& document, Parameters settings) {
  require_current_files(document);
  RunConfig config = config_of(document);
  config.settings = std::move(settings);
  start_afresh(document, config);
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
  require_current_files(document);
  document.playback.playing = false;
  const RunConfig config = config_of(document);
  const auto search =
      std::make_shared<Explorer>(prepare_scenario(config, document.registry), document.registry,
                                 config.defects, SearchPlan{document.opened().search_seed, count});
  document.start({{"Trying schedules"},
                  [&document, config, search, count,
                   chosen = std::shared_ptr<LiveRun>()](Progress& progress) mutable {
                    constexpr std::uint64_t steps_in_a_piece = 1000;
                    progress.reach(search->exploration().run_count(), count);
                    if (search->go_on(steps_in_a_piece)) return true;
                    if (!chosen)
                      chosen = std::make_shared<LiveRun>(document.registry, config, *search);
                    if (chosen->advance_towards(never)) return true;
                    document.adopt(chosen, Seq::none);
                    document.go_to_telling_event();
                    document.has_unsaved_work = false;
                    document.searched_count = count;
                    document.remark = remark_on(search->exploration());
                    return false;
                  }});
}

std::optional<std::pair<std::string, std::string>> suggested_setting(const Document& document) {
  constexpr std::string_view option = "--set ";
  const std::optional<RunConfig>& config = document.source().metadata().config;
  if (!config || !config->text.contains(option)) return std::nullopt;
  std::string word = config->text.substr(config->text.find(option) + option.size());
  word = word.substr(0, word.find_first_of(" ,;\n"));
  if (word.ends_with('.')) word.pop_back();
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || config->settings.contains(word.substr(0, equals)))
    return std::nullopt;
  return std::pair(word.substr(0, equals), word.substr(equals + 1));
}

void explore_suggestion(Document& document) {
  Parameters settings = config_of(document).settings;
  if (const auto setting = suggested_setting(document)) settings.insert(*setting);
  restart(document, std::move(settings));
  explore(document, usual_schedule_count);
}

void list_choice_points(Document& document, std::function<void(std::vector<ChoicePoint>)> found) {
  constexpr std::size_t max_count = 24;
  const auto run = rerun_of(document, config_of(document));
  const auto list = std::make_shared<std::vector<ChoicePoint>>();
  run->on_choice_point = [list, here = document.cursor()](ChoicePoint choice_point) {
    if (choice_point.after < here) list->clear();
    if (list->size() < max_count) list->push_back(std::move(choice_point));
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

void take_turn(Document& document, const ChoicePoint& choice_point, std::size_t option) {
  const auto run = rerun_of(document, config_of(document));
  run->turn_at(choice_point.index, option);
  document.start({{"Running again up to the choice"},
                  [&document, run, choice_point, option](Progress& progress) {
                    progress.reach(raw(run->head()), raw(choice_point.after));
                    if (run->advance_towards(choice_point.after + 1)) return true;
                    run->leave_record();
                    document.adopt(run, choice_point.after);
                    document.move_to(choice_point.after + 1);
                    document.has_unsaved_work = true;
                    document.remark = "Took another choice: " + choice_point.options.at(option);
                    return false;
                  }});
}

}  // namespace fabscope::gui
