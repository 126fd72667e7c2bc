#include "app/gui/model/live/campaign_watch.h"

#include <algorithm>
#include <csignal>
#include <thread>

#include "core/base/text.h"
#include "fuzz/campaign/worker_command.h"

namespace fabscope::gui {
namespace {

Verdict verdict_on_folder(const CampaignReader& reader, std::span<const CampaignFinding> findings) {
  Verdict whole;
  bool has_run = false;
  for (const TargetReport& report : target_reports(reader, findings)) {
    has_run = true;
    Verdict part = report.verdict();
    for (std::string& line : part.examined) line.insert(0, report.target + ": ");
    whole.add(part);
  }
  whole.add({.unexamined = work_left_out(reader, has_run)});
  return whole;
}

CampaignSight look_at_campaign(const std::filesystem::path& folder, const Registry& registry) {
  CampaignSight sight;
  try {
    if (!CampaignFolder{folder}.holds_campaign()) return sight;
    const CampaignReader reader(folder);
    sight.is_running = reader.is_running();
    sight.findings = reader.findings();
    const std::vector<JobRecord> jobs = reader.jobs();
    const std::vector<CampaignFinding> unreached = unreached_in(jobs, registry);
    sight.findings.insert(sight.findings.end(), unreached.begin(), unreached.end());
    sight.unreached_count = unreached.size();
    if (!jobs.empty())
      sight.defects = std::ranges::max_element(jobs, {}, &JobRecord::updated)->choice.defects;
    if (!registry.module.hash.empty()) sight.marks = reader.marks_of(registry.module.hash);
    sight.has_module = !reader.module_marks().empty();
    sight.verdict = verdict_on_folder(reader, sight.findings);
    for (TargetSummary& target : reader.targets()) {
      sight.curves.push_back(reader.curve(target.name));
      sight.targets.push_back(std::move(target));
    }
  } catch (const std::exception& error) {
    sight.error = error.what();
    sight.verdict.unexamined.push_back(sight.error);
  }
  return sight;
}

}  // namespace

CampaignWatch::~CampaignWatch() {
  const Deadline deadline = Deadline::in(std::chrono::seconds(5));
  stop();
  while (child_ && !child_->poll() && !deadline.passed())
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

std::optional<Progress> CampaignWatch::progress() const {
  if (!child_) return std::nullopt;
  const std::chrono::duration<float> elapsed = Clock::now() - started_;
  if (stopping_ || elapsed > time_) return Progress{"Stopping, and filing what was found"};
  return Progress{"Fuzzing", elapsed / time_};
}

StatedVerdict CampaignWatch::verdict() const {
  Verdict verdict = sight_.verdict;
  if (runs()) {
    verdict.add({.unexamined = {folder_.string() + ": the campaign has not ended"}});
  } else {
    for (const std::string& name : asked_targets_) {
      const auto target = std::ranges::find(sight_.targets, name, &TargetSummary::name);
      if (target == sight_.targets.end() || target->progress.run_count == 0)
        verdict.add(TargetReport{.target = name}.verdict());
    }
    if (verdict.passed() && status_ != 0)
      verdict.unexamined.push_back(fmt::format("the campaign ended with status {}", status_));
    if (verdict.passed() && sight_.targets.empty())
      verdict.unexamined.emplace_back("no target has run");
  }
  // Its findings are failures of runs, and not those of rules, so they are counted here.
  std::string summary = verdict.summary({});
  summary.erase(summary.find(' ') + 1);
  summary += sight_.findings.empty() ? "no findings" : counted(sight_.findings.size(), "finding");
  if (!verdict.unexamined.empty())
    summary += fmt::format("; {} not examined", counted(verdict.unexamined.size(), "part"));
  return {std::move(verdict), std::move(summary)};
}

void CampaignWatch::start(const Registry& registry, const CampaignOptions& options) {
  const auto targets = choose_targets(registry, options);
  asked_targets_.clear();
  for (const auto& [choice, target] : targets) asked_targets_.push_back(target->name());
  // The command line's own campaign, in a process of its own, since that forks and takes signals.
  std::vector<std::string> command{main_program(), "fuzz", "--dir=" + folder_.string(),
                                   "--time=" + std::to_string(options.time.count()),
                                   "--jobs=" + std::to_string(options.jobs)};
  for (const std::string& defect : options.defects) command.push_back("--defect=" + defect);
  if (!registry.module.path.empty()) command.push_back("--module=" + registry.module.path);
  command.emplace_back("--");
  command.insert(command.end(), options.targets.begin(), options.targets.end());
  child_ = std::make_unique<Child>(command, scratch_.path() / "log");
  started_ = next_reading_ = Clock::now();
  time_ = options.time;
  stopping_ = false;
  failure_.clear();
}

void CampaignWatch::stop() {
  if (child_) child_->send(SIGINT);
  stopping_ = true;
}

void CampaignWatch::reap() {
  constexpr std::size_t shown_size = 600;
  const std::optional<int> status = child_ ? child_->poll() : std::nullopt;
  if (!status) return;
  child_.reset();
  status_ = *status;
  // 1 only says that it found something.
  if (*status <= 1 || stopping_) return;
  const std::string log = read_whole(scratch_.path() / "log");
  failure_ = log.substr(log.size() - std::min(log.size(), shown_size));
  if (failure_.empty()) failure_ = "the campaign ended with status " + std::to_string(*status);
}

bool CampaignWatch::poll(Deadline deadline) {
  const bool ran = runs();
  if (!reading_.valid()) {
    reap();
    if (Clock::now() < next_reading_ && ran == runs()) return false;
    reading_ = std::async(std::launch::async, look_at_campaign, folder_, std::cref(registry_));
  }
  if (reading_.wait_until(deadline.at) != std::future_status::ready) return ran != runs();
  const auto size_of = [](const CampaignSight& it) {
    return std::tuple(it.is_running, it.targets.size(), it.findings.size(), it.error,
                      it.verdict.unexamined);
  };
  const auto before = size_of(sight_);
  sight_ = reading_.get();
  next_reading_ = Clock::now() + std::chrono::seconds(runs() || sight_.is_running ? 1 : 4);
  return ran || sight_.is_running || size_of(sight_) != before;
}

}  // namespace fabscope::gui
