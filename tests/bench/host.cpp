// The round trip of Debian's `fi_pingpong -e dgram` under `fabscope host`, checked and recorded,
// beside the same on libfabric's own `udp` provider. Both run in a private network namespace, since
// the program listens on all addresses, and they take turns, so that they meet the same load.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

constexpr int run_count = 9;
constexpr int iteration_count = 10'000;
constexpr double target_ratio = 20;

/// In microseconds, from the row that the client prints.
double round_trip(const std::string& provider, int size) {
  const TemporaryFolder folder;
  const std::string server =
      fmt::format("fi_pingpong -p {} -e dgram -S {} -I {}", provider, size, iteration_count);
  const std::string client = fmt::format(
      "until grep -q :B9E8 /proc/net/tcp; do sleep 0.1; done; {} 127.0.0.1 >client", server);
  const std::string both = provider == "udp"
                               ? fmt::format("{} & {}; wait", server, client)
                               : fmt::format("'{}' host -o run.fabcap --node '{}' --node '{}'",
                                             FABSCOPE_BINARY, server, client);
  const std::string script =
      fmt::format("cd '{}' && PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && {{ {}; }}",
                  folder.path().string(), both);
  const std::filesystem::path log = folder.path() / "log";
  std::vector<std::string> command{"/usr/bin/unshare", "--net", "/bin/sh", "-c", script};
  if (geteuid() != 0) command.insert(command.begin() + 1, "--map-root-user");
  if (Child(command, log).wait() != 0) throw std::runtime_error(read_text(log));
  std::istringstream table(read_text(folder.path() / "client"));
  std::string word;
  std::getline(table, word);
  for (int column = 0; column < 6; ++column) table >> word;
  double transfer = 0;
  if (!(table >> transfer)) throw std::runtime_error("fi_pingpong gave no result");
  return 2 * transfer;
}

/// Gives whether the target is met.
bool compare(int size) {
  std::vector<double> hosted;
  std::vector<double> udp;
  for (int run = 0; run < run_count; ++run) {
    udp.push_back(round_trip("udp", size));
    hosted.push_back(round_trip("fabscope", size));
  }
  std::ranges::sort(hosted);
  std::ranges::sort(udp);
  const auto summary = [](const std::vector<double>& times) {
    return fmt::format("{:.1f} us ({:.1f} to {:.1f})", times[run_count / 2], times.front(),
                       times.back());
  };
  const double ratio = hosted[run_count / 2] / udp[run_count / 2];
  fmt::print(
      "{} bytes, median round trip of {} runs: fabscope {}, udp {}, ratio {:.1f} (target: at most "
      "{})\n",
      size, run_count, summary(hosted), summary(udp), ratio, target_ratio);
  if (udp[run_count / 2] > 1.5 * udp.front())
    fmt::print("  udp's runs differ widely, so the machine was busy and the ratio is too low\n");
  return ratio <= target_ratio;
}

}  // namespace
}  // namespace fabscope

int main() try {
  bool met = true;
  for (const int size : {64, 1024}) met &= fabscope::compare(size);
  return met ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
