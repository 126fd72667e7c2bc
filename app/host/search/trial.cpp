#include "app/host/search/trial.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "app/host/search/fatal_faults.h"
#include "app/host/search/lockstep.h"
#include "core/base/input_error.h"
#include "replay/io/files.h"

// A run's process tells its result in these forms.
namespace fabscope {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, rule, severity, seq, objects, blame, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unmet, line, message, unreached, seq)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, unexpected, unmet, examined, unexamined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, verdict, findings, event_count)
}  // namespace fabscope

namespace fabscope::host {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallId, command, process, name, ordinal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Decision, call, kind)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, outcome, digest, untried, has_crash, fell_silent, signal)

namespace {

using nlohmann::json;

constexpr int no_status = -1;

void enter_own_network() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWNET) != 0) {
    // Only a user namespace gives an ordinary user the right, and some systems give none in it.
    const auto enter = [&] {
      const auto put = [](const char* path, const std::string& text) {
        return static_cast<bool>(std::ofstream(path) << text << std::flush);
      };
      return unshare(CLONE_NEWUSER) == 0 && put("/proc/self/setgroups", "deny") &&
             put("/proc/self/uid_map", fmt::format("{0} {0} 1", user)) &&
             put("/proc/self/gid_map", fmt::format("{0} {0} 1", group)) &&
             unshare(CLONE_NEWNET) == 0;
    };
    if (Child([&] { return enter() ? 0 : 1; }).wait() != 0) return;
    if (!enter()) fail_to("make a network namespace");
  }
  const wire::File any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq loopback{.ifr_ifrn = {"lo"}};
  loopback.ifr_flags = IFF_UP;
  if (ioctl(any.get(), SIOCSIFFLAGS, &loopback) != 0) fail_to("bring up the loopback interface");
}

void redirect_to(const std::filesystem::path& log) {
  const wire::File input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const wire::File output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (dup2(input.get(), STDIN_FILENO) < 0 || dup2(output.get(), STDOUT_FILENO) < 0 ||
      dup2(output.get(), STDERR_FILENO) < 0)
    fail_to("write " + log.string());
}

json run_trial(const Plan& plan, const Registry& registry, const Disturbance& disturbance,
               const std::filesystem::path& log) try {
  redirect_to(log);
  enter_own_network();
  const Clock::time_point start = Clock::now();
  Lockstep lockstep(disturbance, plan.nodes);
  const Result result = host_commands(plan, registry, &lockstep);
  json told{{"run", result},
            {"virtual_ns", result.outcome.duration.count()},
            {"ticks", (Clock::now() - start).count()},
            {"contended", lockstep.contended()},
            {"calls", lockstep.call_count()},
            {"decisions", json::array()}};
  for (const PerturbedCall& it : lockstep.perturbed()) told["decisions"].push_back(it.decision);
  for (const std::optional<int> status : result.wait_statuses)
    told["statuses"].push_back(status.value_or(no_status));
  return told;
} catch (const InputError& error) {
  return {{"error", error.what()}};
}

}  // namespace

std::string TrialResult::signature() const {
  const Verdict& verdict = run.outcome.verdict;
  if (!verdict.unexpected.empty())
    return is_stall(verdict.unexpected.front()) ? "hang" : verdict.unexpected.front().rule;
  if (run.fell_silent) return "silence";
  return verdict.unmet.empty() ? "" : verdict.unmet.front().message;
}

Trial::Trial(Plan plan, const Registry& registry, const Disturbance& disturbance)
    : result_{.seed = disturbance.seed, .folder = std::make_shared<TemporaryFolder>()} {
  plan.config.seed = disturbance.seed;
  if (!plan.output.empty()) plan.output = result_.capture();
  child_ = std::make_unique<Child>([&] {
    const Bytes told = json::to_cbor(run_trial(plan, registry, disturbance, result_.log()));
    std::ofstream file(result_.folder->path() / "result");
    return file << as_text(told) << std::flush ? 0 : 1;
  });
}

TrialResult Trial::result() {
  if (const int status = child_->wait(); status != 0)
    throw std::runtime_error(fmt::format("a run of the search ended with status {}:\n{}", status,
                                         read_whole(result_.log())));
  const json told = json::from_cbor(read_whole(result_.folder->path() / "result"));
  if (told.contains("error")) throw InputError("{}", told["error"].get<std::string>());
  told["run"].get_to(result_.run);
  told["decisions"].get_to(result_.decisions);
  told["contended"].get_to(result_.contended);
  told["calls"].get_to(result_.call_count);
  result_.run.outcome.duration = Time(told["virtual_ns"].get<Time::rep>());
  result_.duration = Clock::duration(told["ticks"].get<Clock::rep>());
  for (const int status : told["statuses"].get<std::vector<int>>())
    result_.run.wait_statuses.push_back(status == no_status ? std::nullopt : std::optional(status));
  return result_;
}

}  // namespace fabscope::host
