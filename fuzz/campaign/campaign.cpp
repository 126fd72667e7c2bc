#include "fuzz/campaign/campaign.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <set>
#include <thread>

#include "core/trace/text.h"
#include "fuzz/campaign/child.h"
#include "fuzz/target_list.h"
#include "fuzz/worker_protocol.h"
#include "replay/record.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::size_t max_file_size = std::size_t{64} << 20U;

fs::path find_worker() {
  fs::path path = fs::read_symlink("/proc/self/exe").parent_path() / worker::executable;
  if (access(path.c_str(), X_OK) != 0)
    throw InputError(
        fmt::format("{}: the fuzz worker is missing; './dev build' makes it", path.string()));
  return path;
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw InputError(
        fmt::format("{}: cannot create the folder: {}", path.string(), error.message()));
}

std::uint64_t number_after(std::string_view log, std::string_view mark) {
  std::string_view text = text_after(log, mark);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return parse_number(text.substr(0, text.find_first_of(" \t"))).value_or(0);
}

class Campaign {
 public:
  Campaign(const Registry& registry, const CampaignOptions& options, const CampaignHooks& hooks)
      : registry_(registry), options_(options), hooks_(hooks) {
    std::vector<std::string> names = options.targets;
    if (names.empty())
      for (const TargetInfo& target : list_targets(registry)) names.push_back(target.name);
    for (const std::string& name : names)
      entries_.push_back({name, make_target(registry, name, options.defects)});
    worker_ = find_worker();
    for (const char* part : {"corpus", "findings", "logs"}) make_folder(options.folder / part);
  }

  void run() {
    const Clock::time_point deadline = Clock::now() + options_.time;
    // With more jobs than targets, several work on one target and share its corpus.
    const std::size_t job_count = std::max<std::size_t>(entries_.size(), options_.jobs);
    for (std::size_t next = 0; !jobs_.empty() || (next < job_count && !hooks_.interrupted());) {
      for (; next < job_count && jobs_.size() < options_.jobs && !hooks_.interrupted(); ++next) {
        const std::size_t rounds_left =
            (job_count - next + jobs_.size() + options_.jobs - 1) / options_.jobs;
        start(entries_[next % entries_.size()], next,
              (deadline - Clock::now()) / static_cast<std::int64_t>(rounds_left));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      jobs_.remove_if([this](Job& job) { return supervise(job); });
    }
  }

 private:
  struct Entry {
    std::string argument;
    std::unique_ptr<Target> target;
    TargetReport report;
    std::size_t running_count = 0;
    std::size_t ended_count = 0;
    std::map<std::string, std::size_t> unreached_counts;  ///< How many jobs missed each line.
  };
  struct Job {
    Entry* entry;
    fs::path log;
    fs::path crash;
    Clock::time_point start;
    Clock::time_point end;
    std::unique_ptr<Child> child;
    std::optional<Clock::time_point> kill_at;  ///< Set once it has been asked to end.
  };

  void start(Entry& entry, std::size_t index, Time share) {
    constexpr Time least_share = std::chrono::milliseconds(500);
    share = std::max(share, least_share);
    const fs::path corpus = options_.folder / "corpus" / entry.target->name();
    make_folder(corpus);
    if (fs::is_empty(corpus))
      for (const Bytes& input : entry.target->starting_inputs())
        OutputFile(corpus / fmt::format("seed-{:08x}", crc32(input)), Overwrite::allow)
            .commit(as_text(input));
    // Named by process, so that campaigns can share a folder.
    const std::string stem =
        options_.folder / "logs" / fmt::format("{}-{}-{}", entry.target->name(), getpid(), index);
    Job job{&entry, stem + ".log", stem + ".crash", Clock::now(), Clock::now() + share};
    std::vector<std::string> command{worker_,
                                     fmt::format("{}{}", worker::target_option, entry.argument),
                                     "-exact_artifact_path=" + job.crash.string(),
                                     "-print_final_stats=1",
                                     "-timeout=60",
                                     "-report_slow_units=60",
                                     "-max_len=2048",
                                     "-len_control=0",
                                     "-entropic_scale_per_exec_time=1"};
    if (options_.seed)
      command.push_back(fmt::format("-seed={}", (*options_.seed + index) % INT32_MAX + 1));
    for (const std::string& defect : options_.defects)
      command.push_back(fmt::format("{}{}", worker::defect_option, defect));
    command.push_back(fs::absolute(corpus));
    job.child = std::make_unique<Child>(command, job.log);
    if (entry.running_count++ == 0) hooks_.on_start(entry.target->name(), share);
    jobs_.push_back(std::move(job));
  }

  static void stop(Job& job) {
    constexpr std::chrono::seconds grace{20};
    if (job.kill_at) {
      if (Clock::now() > *job.kill_at) job.child->send(SIGKILL);
      return;
    }
    job.kill_at = Clock::now() + grace;
    // A worker that is reporting a failure has yet to save its input.
    const Bytes log = fs::exists(job.log) ? read_head(job.log, max_file_size) : Bytes();
    if (!as_text(log).contains(worker::failure_mark) && !as_text(log).contains("ERROR: "))
      job.child->send(SIGTERM);
  }

  /// Returns true once the job has ended and been accounted for.
  bool supervise(Job& job) {
    Entry& entry = *job.entry;
    TargetReport& report = entry.report;
    const bool over = Clock::now() > job.end || hooks_.interrupted() || report.failure;
    if (over) stop(job);
    const std::optional<int> status = job.child->poll();
    if (!status) return false;

    const std::string log(as_text(read_head(job.log, max_file_size)));
    report.target = entry.target->name();
    report.run_count += number_after(log, "stat::number_of_executed_units:");
    report.edge_count = std::max(report.edge_count, number_after(log, " cov:"));
    report.time = std::max<Time>(report.time, Clock::now() - job.start);
    if (fs::exists(job.crash)) {
      const std::string_view reason = text_after(log, worker::failure_mark);
      KeptFailure failure = keep_failure(
          registry_, *entry.target, reason.empty() ? crash_in(log) : Failure::from_text(reason),
          read_head(job.crash, max_file_size), log, options_.folder / "findings");
      fs::remove(job.crash);
      if (!report.failure) report.failure = std::move(failure);
    } else if (!job.kill_at && !hooks_.interrupted()) {
      throw std::runtime_error(
          fmt::format("the fuzz worker ended with status {}; see {}", *status, job.log.string()));
    }
    ++entry.ended_count;
    for (const std::string_view line : split(text_after(log, worker::unreached_mark), ' '))
      ++entry.unreached_counts[std::string(line)];
    if (--entry.running_count == 0) conclude(entry);
    return true;
  }

  /// A clean search must not be an empty one.
  void conclude(Entry& entry) const {
    for (const auto& [line, count] : entry.unreached_counts)
      if (count == entry.ended_count && !entry.report.failure && !hooks_.interrupted())
        entry.report.failure = KeptFailure{Failure::from_text(
            fmt::format("unreached: no run met the expectation at {}:{}", entry.argument, line))};
    hooks_.on_end(entry.report);
  }

  const Registry& registry_;
  const CampaignOptions& options_;
  const CampaignHooks& hooks_;
  fs::path worker_;
  std::vector<Entry> entries_;
  std::list<Job> jobs_;
};

}  // namespace

void run_campaign(const Registry& registry, const CampaignOptions& options,
                  const CampaignHooks& hooks) {
  Campaign(registry, options, hooks).run();
}

}  // namespace fabscope
