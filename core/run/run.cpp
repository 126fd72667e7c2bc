#include "core/run/run.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/hosting/programs.h"
#include "core/scenario/switch_handle.h"
#include "core/sim/outside/uplink.h"
#include "core/sim/packet_strike.h"

namespace fabscope {

namespace {

bool expects_rule(const Scenario& scenario, std::string_view rule) {
  return std::ranges::any_of(scenario.expectations, [&](const Expectation& expectation) {
    return expectation.rule == rule && expectation.count != 0;
  });
}

}  // namespace

bool is_unexpected(const Finding& finding, const Scenario& scenario) {
  return finding.severity == Severity::error &&
         std::ranges::find(scenario.excused, finding.blame) == scenario.excused.end() &&
         !expects_rule(scenario, finding.rule);
}

Verdict verdict_on(std::span<const Finding> findings, const Scenario& scenario,
                   const Registry& registry) {
  Verdict verdict;
  if (findings.empty()) return verdict;
  std::ranges::copy_if(findings, std::back_inserter(verdict.unexpected),
                       [&](const Finding& finding) { return is_unexpected(finding, scenario); });
  for (const Rule* rule : registry.rules()) {
    if (!rule->inconclusive || expects_rule(scenario, rule->name)) continue;
    if (const auto found = std::ranges::find(findings, rule->name, &Finding::rule);
        found != findings.end())
      verdict.unexamined.push_back(fmt::format("{} ({})", rule->summary, rule->name));
  }
  return verdict;
}

Run::Run(Scenario scenario, const Registry& registry, ChoiceSource& choices,
         TraceObserver& observer, std::vector<std::string> defects)
    : scenario_(std::move(scenario)),
      registry_(registry),
      choices_(choices),
      observer_(observer),
      checker_(registry.rule_sets(), *this),
      machine_({&checker_, this, &checker_.state(), registry.layouts(), std::move(defects)}),
      interpreter_(scenario_, registry, machine_) {
  if (!scenario_.watches.empty() || !scenario_.unknown_names.empty()) watcher_ = &interpreter_;
  machine_.scheduler.set_preemption(scenario_.limits.preempt);
  machine_.faults.arm(scenario_.faults);
  interpreter_.start();
}

Run::~Run() = default;

bool Run::step() {
  if (ended_) return false;
  if (programs_) programs_->note_step();
  Scheduler& scheduler = machine_.scheduler;
  const Scenario::Limits& limits = scenario_.limits;
  if (step_count_++ == limits.steps || machine_.tracer.now > max_time / 2)
    end(machine_state::out_of_steps);
  else if (scheduler.idle())
    leave_idle();
  else if (scheduler.busy_in_vain(limits.stall))
    end(machine_state::stalled);
  else
    scheduler.step();
  return !ended_;
}

void Run::run_to_end() {
  while (step()) {
  }
}

void Run::inject(std::string_view operation) {
  if (ended_) throw InputError("the run has ended");
  if (const auto strike = PacketStrike::parse(operation)) {
    observer_.on_choice({Choice::Type::injection, std::string(operation), step_count_});
    strike->carry_out(machine_.faults);
    return;
  }
  if (ProgramCall::is_one(operation)) {
    ProgramCall call = ProgramCall::parse(operation);
    observer_.on_choice({Choice::Type::injection, std::string(operation), step_count_});
    take_call(std::move(call));
    return;
  }
  if (OutsideInput::is_one(operation)) {
    take_outside(operation);
    return;
  }
  // A refused operation must leave no name behind, or the capture would not replay.
  Scenario extended = scenario_;
  Statement statement = parse_operation(operation, extended, registry_);
  scenario_.variables.insert(scenario_.variables.end(),
                             extended.variables.begin() + std::ssize(scenario_.variables),
                             extended.variables.end());
  observer_.on_choice({Choice::Type::injection, std::string(operation), step_count_});
  machine_.tracer.context = {};
  interpreter_.start_extra(std::move(statement));
}

void Run::inject(ProgramCall call) {
  if (ended_) throw InputError("the run has ended");
  observer_.on_choice({Choice::Type::injection, call.text(), step_count_});
  take_call(std::move(call));
}

void Run::take_call(ProgramCall call) {
  if (call.name != OutsideInput::call_name) {
    programs().take(std::move(call));
    return;
  }
  if (uplink_ == nullptr) throw InputError("a frame comes from outside, but there is no wire");
  uplink_->take(OutsideInput::parse(call.bytes));
  // The programs' memory is looked at afresh for each call, and so it has to be for a frame.
  if (!programs().settled()) programs().take(ProgramCall::of(program_event::Advance{}));
}

void Run::take_outside(std::string_view injection) {
  const OutsideInput input = OutsideInput::parse(injection);
  machine_.tracer.context = {};
  for (const ResourcePtr& device : interpreter_.devices())
    if (auto* lan = dynamic_cast<SwitchHandle*>(device.get()); lan != nullptr && uplink_ == nullptr)
      uplink_ = lan->network.open_uplink();
  if (uplink_ == nullptr)
    throw InputError("{}: a wire needs a switch with an adapter that can use one, such as an hca",
                     scenario_.source);
  observer_.on_choice({Choice::Type::injection, std::string(injection), step_count_});
  lift_step_limit();
  uplink_->take(input);
}

void Run::lift_step_limit() {
  if (scenario_.limits.steps == Scenario::Limits().steps) scenario_.limits.steps = UINT64_MAX;
}

bool Run::is_due(const Choice& injection) {
  if (!ProgramCall::is_one(injection.what)) return injection.ordinal <= step_count_;
  // Calls are not tied to a count of steps, so they still fit when a model has changed.
  return programs().settled() || ProgramCall::is_memory(injection.what);
}

Programs& Run::programs() {
  if (programs_) return *programs_;
  lift_step_limit();
  programs_ =
      std::make_unique<Programs>(machine_, interpreter_.devices(), [this](const ProgramCall& call) {
        observer_.on_choice({Choice::Type::injection, call.text(), step_count_});
      });
  return *programs_;
}

void Run::announce(std::string_view machine_state) {
  Tracer& tracer = machine_.tracer;
  tracer.context = {ObjectId::none, machine_.subject.id, state().seq()};
  tracer.set_state(machine_.subject, machine_state);
}

void Run::leave_idle() {
  announce(machine_state::idle);
  machine_.idle_waiters.wake_all();
  if (!machine_.scheduler.idle()) return;
  // What a fault was holding up gets its chance before anything is called a stall.
  if (machine_.healed())
    end(machine_state::finished);
  else
    machine_.heal();
}

void Run::end(std::string_view machine_state) {
  announce(machine_state);
  checker_.finish();
  ended_ = true;
}

void Run::on_event(const Event& event, const State& state) {
  if (watcher_ != nullptr) watcher_->observe(event, state);
  observer_.on_event(event, state);
}

void Run::on_finding(const Finding& finding) {
  constexpr std::size_t max_findings = 1'000'000;
  if (findings_.size() == max_findings)
    throw InputError("the run has more than {} findings, which is the limit; the last is {}",
                     max_findings, finding.rule);
  findings_.push_back(finding);
  observer_.on_finding(finding);
}

std::size_t Run::pick_step(std::span<const std::string_view> labels) {
  const std::size_t index = choices_.pick_step(labels);
  step_choice_.what = labels[index];
  step_choice_.ordinal = machine_.scheduler.ordinal_of(index);
  observer_.on_choice(step_choice_);
  return index;
}

std::optional<std::uint32_t> Run::fire(const FaultChance& chance) {
  const auto detail = choices_.fire(chance);
  if (detail) observer_.on_choice(Choice::of(chance, *detail));
  return detail;
}

std::optional<Unmet> Run::judge(const Expectation& expectation) const {
  const bool events = expectation.about == Expectation::About::events;
  const std::uint64_t actual =
      events ? interpreter_.match_count(expectation.watch)
             : static_cast<std::uint64_t>(
                   std::ranges::count_if(findings_, [&](const Finding& finding) {
                     return expectation.rule.empty() || finding.rule == expectation.rule;
                   }));
  if (expectation.count ? actual == *expectation.count : actual != 0) return std::nullopt;
  const std::string_view noun = events ? "event" : "finding";
  std::string wanted =
      expectation.count ? counted(*expectation.count, noun) : fmt::format("at least one {}", noun);
  if (events) wanted += " where " + scenario_.watches[expectation.watch].text();
  if (!expectation.rule.empty()) wanted += " of " + expectation.rule;
  return Unmet{
      expectation.line, fmt::format("expected {}, but the run has {}", wanted, actual),
      events && !expectation.count,
      events && expectation.count == 0 ? interpreter_.first_match(expectation.watch) : Seq::none};
}

Verdict Run::verdict() const {
  Verdict verdict = verdict_on(findings_, scenario_, registry_);
  verdict.unmet = interpreter_.wrong_results();
  for (const Expectation& expectation : scenario_.expectations)
    if (auto unmet = judge(expectation)) verdict.unmet.push_back(std::move(*unmet));
  if (interpreter_.has_cut_a_callback())
    verdict.unexamined.emplace_back(
        "callbacks were nested to the limit, so that one ran without its statements");
  if (uplink_ == nullptr) return verdict;
  verdict.examined.push_back(fmt::format("the wire: {} sent, {} received",
                                         counted(uplink_->sent_count(), "packet"),
                                         uplink_->received_count()));
  for (const IpAddress& host : uplink_->silent_hosts())
    verdict.unexamined.push_back(
        fmt::format("nobody on the wire answered to the address {}", host.text()));
  if (uplink_->sent_count() + uplink_->received_count() == 0 && uplink_->silent_hosts().empty())
    verdict.unexamined.emplace_back("no packet crossed the wire");
  return verdict;
}

Untried Run::untried() const {
  using Cause = Untried::Cause;
  Untried untried;
  const auto add_line = [&](std::size_t line, std::string_view text, Cause cause) {
    untried.parts.emplace(fmt::format("{}:{}: {}", scenario_.source, line, text), cause);
  };
  bool has_struck = false;
  for (const Faults::Armed& fault : machine_.faults.armed()) {
    const FaultSpec& spec = *fault.spec;
    has_struck = has_struck || fault.fire_count != 0;
    // A rate of 0 is how a parameter turns a fault off.
    if (fault.fire_count != 0 || spec.rate.millionths == 0) continue;
    const bool by_chance =
        fault.match_count >= spec.first && spec.rate.millionths < Probability::certain;
    add_line(spec.line, "this fault struck nothing", by_chance ? Cause::chance : Cause::scenario);
  }
  // A fault is there to make calls fail.
  if (!has_struck)
    for (const std::size_t line : interpreter_.skipped_lines())
      add_line(line, "this call was never made, since one whose result it needs failed",
               scenario_.threads.size() > 1 ? Cause::chance : Cause::scenario);
  for (const Scenario::UnknownName* unknown : interpreter_.unseen_names())
    untried.parts.emplace(unknown->complaint, Cause::scenario);
  for (const std::string& defect : machine_.unexercised_defects())
    untried.parts.emplace(Untried::sentence_for_defect(defect), Cause::scenario);
  if (programs_ && !programs_->has_served())
    untried.parts.emplace("nothing was exercised: the programs made no call to the fabric",
                          Cause::scenario);
  return untried;
}

}  // namespace fabscope
