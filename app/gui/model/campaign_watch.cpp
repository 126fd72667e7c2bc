#include "app/gui/model/campaign_watch.h"

#include <csignal>
#include <thread>

#include "fuzz/campaign/worker_command.h"

namespace fabscope::gui {
namespace {

CampaignSight look_at_campaign(const std::filesystem::path& folder) {
  CampaignSight sight;
  try {
    if (!CampaignFolder{folder}.holds_campaign()) return sight;
    const CampaignReader reader(folder);
    sight.is_running = reader.is_running();
    sight.findings = reader.findings();
    for (TargetSummary& target : reader.targets()) {
      sight.curves.push_back(reader.curve(target.name));
      sight.targets.push_back(std::move(target));
    }
  } catch (const std::exception& error) {
    sight.error = error.what();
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

void CampaignWatch::start(const Registry& registry, const CampaignOptions& options) {
  static_cast<void>(choose_targets(registry, options));
  // The command line's own campaign, in a process of its own, since that forks and takes signals.
  std::vector<std::string> command{main_program(), "fuzz", "--dir=" + folder_.string(),
                                   "--time=" + std::to_string(options.time.count()),
                                   "--jobs=" + std::to_string(options.jobs)};
  for (const std::string& defect : options.defects) command.push_back("--defect=" + defect);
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
    reading_ = std::async(std::launch::async, look_at_campaign, folder_);
  }
  if (reading_.wait_until(deadline.at) != std::future_status::ready) return ran != runs();
  const auto size_of = [](const CampaignSight& it) {
    return std::tuple(it.is_running, it.targets.size(), it.findings.size(), it.error);
  };
  const auto before = size_of(sight_);
  sight_ = reading_.get();
  next_reading_ = Clock::now() + std::chrono::seconds(runs() || sight_.is_running ? 1 : 4);
  return ran || sight_.is_running || size_of(sight_) != before;
}

}  // namespace fabscope::gui
