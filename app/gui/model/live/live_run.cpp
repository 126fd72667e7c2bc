#include "app/gui/model/live/live_run.h"

#include <algorithm>

namespace fabscope::gui {
namespace {

/// Only at its end is it known whether a seed repeats a run.
Metadata metadata_without_seed(RunConfig config, const Registry& registry) {
  config.seed.reset();
  return metadata_for(config, registry);
}

}  // namespace

LiveRun::LiveRun(const Registry& registry, const RunConfig& config,
                 const std::filesystem::path& earlier)
    : LiveRun(registry, config, earlier, std::make_unique<SeededChoices>(config.seed.value_or(1)),
              std::nullopt) {}

LiveRun::LiveRun(const Registry& registry, const RunConfig& config, Explorer& search)
    : LiveRun(registry, config, {}, search.choices_for(search.exploration().chosen),
              search.exploration()) {}

LiveRun::LiveRun(const Registry& registry, RunConfig config, const std::filesystem::path& earlier,
                 std::unique_ptr<ChoiceSource> own, std::optional<Exploration> search)
    : config_(std::move(config)),
      search_(std::move(search)),
      own_(std::move(own)),
      record_(earlier.empty() ? nullptr : std::make_shared<Record>(earlier)),
      writer_(capture(), Overwrite::refuse, metadata_without_seed(config_, registry),
              registry.layouts()),
      counter_(counts_, registry, writer_) {
  if (search_) {
    config_.seed = search_->chosen.seed;
    repeating_seed_ = search_->chosen.plain_seed();
  } else if (!record_) {
    repeating_seed_ = config_.seed.value_or(1);
  }
  run_ = std::make_unique<Run>(prepare_scenario(config_, registry), registry,
                               static_cast<ChoiceSource&>(*this), counter_, config_.defects);
  commit();
}

Verdict LiveRun::verdict() const {
  if (search_) return search_->verdict;
  Verdict verdict = Outcome::of(*run_).verdict;
  if (counts_.has_begun()) verdict.examined.push_back("this schedule: " + counts_.text());
  return verdict;
}

void LiveRun::step() {
  const Seq before = head();
  // A turn within the step lets go of the record.
  if (const std::shared_ptr<Record> record = record_)
    record->choices.step(*run_);
  else
    run_->step();
  if (head() != before) before_step_ = before;
}

bool LiveRun::advance_towards(Seq seq) {
  constexpr int steps_in_a_piece = 1000;
  for (int count = 0; head() < seq && !run_->ended(); ++count) {
    if (count == steps_in_a_piece) return true;
    step();
  }
  return false;
}

void LiveRun::commit() {
  if (writer_.metadata.complete) return;
  if (!run_->ended()) {
    writer_.flush(&run_->state());
    return;
  }
  if (std::optional<RunConfig>& recorded = writer_.metadata.config)
    recorded->seed = repeating_seed_;
  writer_.finish(verdict());
}

void LiveRun::inject(std::string_view statement) {
  constexpr int max_steps = 8;
  run_->inject(statement);
  repeating_seed_.reset();
  // An operation gets a thread of its own, which is the newest object and has yet to run.
  const Object* thread = run_->state().objects().back();
  if (thread->type != ObjectType::thread || thread->created != head()) return;
  const Seq started = head();
  favoured_ = thread->name;
  for (int count = 0; count < max_steps && head() == started && !run_->ended(); ++count) step();
  favoured_.clear();
}

std::optional<std::size_t> LiveRun::take_turn() {
  const std::uint64_t index = question_count_++;
  if (!turn_ || turn_->first != index) return std::nullopt;
  const std::size_t option = turn_->second;
  leave_record();
  return option;
}

std::size_t LiveRun::pick_step(std::span<const std::string_view> labels) {
  if (const auto option = take_turn()) return *option % labels.size();
  if (!record_) {
    const auto favoured = std::ranges::find(labels, favoured_);
    return favoured == labels.end() ? own_->pick_step(labels)
                                    : static_cast<std::size_t>(favoured - labels.begin());
  }
  const std::size_t taken = record_->choices.pick_step(labels);
  if (on_choice_point)
    on_choice_point({question_count_ - 1, head(), {labels.begin(), labels.end()}, taken});
  return taken;
}

std::optional<std::uint32_t> LiveRun::fire(const FaultChance& chance) {
  if (const auto option = take_turn())
    return *option == 0 ? std::nullopt : SeededChoices(question_count_).fire({});
  if (!record_) return own_->fire(chance);
  const auto detail = record_->choices.fire(chance);
  if (on_choice_point)
    on_choice_point({question_count_ - 1,
                     head(),
                     {fmt::format("no {} at {}", chance.fault, chance.site),
                      fmt::format("{} at {}", chance.fault, chance.site)},
                     detail ? 1U : 0U});
  return detail;
}

}  // namespace fabscope::gui
