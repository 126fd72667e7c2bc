// Debian's programs under `fabscope host`, checked and recorded, beside the kernel's own loopback.
// All run in a private network namespace, since they listen on all addresses, and they take turns,
// so that they meet the same load.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

constexpr int run_count = 9;

struct Program {
  std::string name;
  std::string server;
  std::string client;
  std::string figure;  ///< An awk program that picks it from the client's output.
  bool is_hosted = false;
};

double measure(const Program& program) {
  const TemporaryFolder folder;
  const std::string client = fmt::format(
      "until grep -q \" 0A \" /proc/net/tcp*; do sleep 0.1; done; {} >client", program.client);
  const std::string both = program.is_hosted
                               ? fmt::format("'{}' host -o run.fabcap --node '{}' --node '{}'",
                                             FABSCOPE_BINARY, program.server, client)
                               : fmt::format("{} & {}; kill $!; wait", program.server, client);
  const std::string script = fmt::format(
      "cd '{}' && PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && {{ {}; }} && "
      "awk '{}' client >figure",
      folder.path().string(), both, program.figure);
  const std::filesystem::path log = folder.path() / "log";
  std::vector<std::string> command{"/usr/bin/unshare", "--net", "/bin/sh", "-c", script};
  if (geteuid() != 0) command.insert(command.begin() + 1, "--map-root-user");
  if (Child(command, log).wait() != 0) throw std::runtime_error(read_text(log));
  return std::stod(read_text(folder.path() / "figure"));
}

/// Prints each beside the first, and gives their ratios to it.
std::vector<double> compare(std::string_view title, const std::vector<Program>& programs) {
  std::vector<std::vector<double>> figures(programs.size());
  for (int run = 0; run < run_count; ++run)
    for (std::size_t index = 0; index < programs.size(); ++index)
      figures[index].push_back(measure(programs[index]));
  fmt::print("{}; medians of {} runs\n", title, run_count);
  std::vector<double> ratios;
  for (std::size_t index = 0; std::vector<double> & own : figures) {
    std::ranges::sort(own);
    ratios.push_back(own[run_count / 2] / figures[0][run_count / 2]);
    fmt::print("  {:<28}{:8.1f} ({:.1f} to {:.1f}), ratio {:.2f}\n", programs[index++].name,
               own[run_count / 2], own.front(), own.back(), ratios.back());
  }
  return ratios;
}

Program pair_of(const std::string& name, const std::string& options, std::string figure,
                bool is_hosted) {
  const std::string server = name + ' ' + options;
  return {name, server, server + " 127.0.0.1", std::move(figure), is_hosted};
}

bool meets_round_trip_target() {
  constexpr double target = 5;
  const auto fabric = [](const std::string& provider) {
    return pair_of("fi_pingpong -p " + provider, "-e dgram -S 64 -I 10000",
                   "NR == 2 { print 2 * $7 }", provider != "udp");
  };
  const std::vector<double> ratios = compare(
      fmt::format("Round trip of 64 bytes, in microseconds (target: a ratio of at most {})",
                  target),
      {fabric("udp"), fabric("fabscope"),
       pair_of("ibv_rc_pingpong", "-g 0 -s 64 -n 10000", "/usec.iter/ { print $7 }", true)});
  return std::ranges::max(ratios) <= target;
}

bool meets_bandwidth_target() {
  constexpr double target = 0.1;
  const std::vector<double> ratios =
      compare(fmt::format("Messages of 64 KiB, in MB/s (target: a ratio of at least {})", target),
              {{"qperf tcp_bw", "qperf", "qperf 127.0.0.1 -uu -m 65536 tcp_bw",
                "/bw +=/ { print $3 / 1e6 }"},
               pair_of("ib_write_bw", "-F -N -s 65536 -n 10000 --report_gbits",
                       "$1 == 65536 { print $4 * 125 }", true)});
  return ratios.back() >= target;
}

/// By the clock, for a job that has to succeed so many times.
double rate_of(const std::string& line, int count) {
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const auto start = std::chrono::steady_clock::now();
  if (Child({"/bin/sh", "-c", line}, log).wait() != 0) throw std::runtime_error(read_text(log));
  return count / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Each run of a search has a network of its own.
bool meets_search_target() {
  constexpr double target = 20;
  constexpr int count = 200;
  const std::string search =
      fmt::format("'{}' host --explore {} --node rdma_server --node 'rdma_client -s 192.0.2.1'",
                  FABSCOPE_BINARY, count);
  const double alone = rate_of(search, count);
  const double paired = rate_of(search + " --jobs 2", count);
  fmt::print(
      "Search of rdma_server and rdma_client, in runs a second (target: {} for one job)\n"
      "  one job {:.1f}, two jobs {:.1f}\n",
      target, alone, paired);
  return alone >= target;
}

}  // namespace
}  // namespace fabscope

int main() try {
  const bool searches_quickly = fabscope::meets_search_target();
  const bool is_quick = fabscope::meets_round_trip_target();
  return fabscope::meets_bandwidth_target() && is_quick && searches_quickly ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
