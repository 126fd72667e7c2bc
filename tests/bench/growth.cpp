// Each command and each transport at a usual size, and at ten times that. The two sizes take turns
// for three rounds, and the least processor time of each counts.
//
//   fabscope-bench-growth [WORD [PROGRAM]]
//
// measures only the rows whose names contain the word, and with another build of the program.

#include <unistd.h>

#include <cmath>
#include <functional>

#include "core/base/text.h"
#include "replay/io/files.h"
#include "tests/bench/growth_inputs.h"
#include "tests/bench/program_cost.h"

namespace fabscope {
namespace {

using Words = std::vector<std::string>;

constexpr int failed_status = 1;

struct Row {
  std::string name;
  unsigned usual_size = 0;
  /// Writes the input of that size into the current folder, and gives the command.
  std::function<Words(unsigned size)> prepare;
  int status = 0;
  /// For ten times the work. It is less where the run's own steps grow as the square of the size.
  double size_factor = 10;
};

class Rows {
 public:
  explicit Rows(std::string program) : program_(std::move(program)) {
    add_packets();
    add_logs();
    for (const growth::Scenario& scenario : growth::scenarios()) add_run(scenario);
    add_captures("stream", 3000, growth::stream);
    add_captures("queue pairs", 300, growth::queue_pairs);
    add_searches();
    add_hosted("round trips", 1000, "ibv_rc_pingpong -g 0 -s 64 -n {}");
    add_hosted("queue pairs", 40, "ib_write_bw -F -N -s 64 -n 8 -t 8 -q {}");
  }

  [[nodiscard]] const std::vector<Row>& all() const { return rows_; }

 private:
  /// Of words that single spaces separate.
  [[nodiscard]] Words command(std::string_view line) const {
    Words words{program_};
    for (const std::string_view word : split(line, ' ')) words.emplace_back(word);
    return words;
  }

  void add(std::string name, unsigned size, const std::function<void(unsigned)>& write_input,
           const std::string& line, int status = 0) {
    const auto prepare = [=, this](unsigned count) {
      write_input(count);
      return command(line);
    };
    rows_.push_back({std::move(name), size, prepare, status});
  }

  void record(const std::string& scenario, std::string_view options, int status = 0) const {
    write_whole("it.fab", scenario);
    cost_of(command(fmt::format("run it.fab {}", options)), "/dev/null", status);
  }

  void add_packets() {
    const auto pcap = [](auto make) { return [=](unsigned size) { make(size).write("it.pcap"); }; };
    add("check: connections of two hosts", 10'000, pcap(growth::connections), "check it.pcap");
    add("check: connections, all from PSN 0", 10'000, pcap(growth::connections_in_step),
        "check it.pcap");
    add("check: lost packets", 5000, pcap(growth::losses), "check it.pcap");
    add("import: connections", 3000, pcap(growth::connections),
        "import it.pcap -o it.fabcap --force");
  }

  void add_logs() {
    add(
        "check: dumps of error CQEs", 5000,
        [](unsigned size) { write_whole("it.log", growth::numbered(size, growth::error_dump)); },
        "check it.log", failed_status);
    add("check: log files", 500, growth::write_rank_logs, "check logs", failed_status);
    add(
        "check: live objects in JSON", 10'000,
        [](unsigned size) { write_whole("it.jsonl", growth::json_mappings(size)); },
        "check it.jsonl");
  }

  void add_run(const growth::Scenario& scenario) {
    add(
        fmt::format("run: {}", scenario.name), scenario.usual_size,
        [text = scenario.text](unsigned size) { write_whole("it.fab", text(size)); }, "run it.fab",
        scenario.fails ? failed_status : 0);
    if (scenario.has_square_steps) rows_.back().size_factor = std::sqrt(10);
  }

  void add_captures(std::string_view name, unsigned size, std::string (*text)(unsigned)) {
    const auto one = [=, this](unsigned count) { record(text(count), "-o it.fabcap"); };
    for (const char* line : {"replay", "check", "info", "state", "events"})
      add(fmt::format("{}: {}", line, name), size, one, fmt::format("{} it.fabcap", line));
    add(fmt::format("export: {}", name), size, one, "export it.fabcap -o - --format csv");
    const auto query = [=, this](unsigned count) {
      one(count);
      return Words{program_, "sql", "it.fabcap", "SELECT name, count(*) FROM events GROUP BY 1"};
    };
    rows_.push_back({fmt::format("sql: {}", name), size, query});
    const auto two = [=, this](unsigned count) {
      one(count);
      record(text(count), "-o other.fabcap --seed 2");
    };
    add(fmt::format("diff: {}", name), size, two, "diff it.fabcap other.fabcap", failed_status);
  }

  void add_searches() {
    add(
        "minimize: a late fault", 2000,
        [this](unsigned size) {
          record(growth::late_failure(size), "-o it.fabcap", failed_status);
        },
        "minimize it.fabcap -o small.fabcap --force");
    const auto explore = [this](unsigned size) {
      return command(fmt::format("run mlx5-echo --explore {}", size));
    };
    rows_.push_back({"explore: schedules", 500, explore});
    const auto explore_driver = [this](unsigned size) {
      cost_of(command("driver examples ."));
      cost_of(command("driver build pinner.c -DMENDED -o it.so"));
      return command(fmt::format("run pinner.fab --module it.so --explore {}", size));
    };
    rows_.push_back({"driver: schedules", 500, explore_driver});
  }

  /// The programs listen on all addresses, so they get a private network namespace.
  void add_hosted(std::string_view name, unsigned size, std::string_view server) {
    const auto prepare = [=, this](unsigned count) {
      const std::string script = fmt::format(
          "PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && \"$0\" host --node '{0}' --node "
          "'until grep -q \" 0A \" /proc/net/tcp*; do sleep 0.1; done; {0} 127.0.0.1' 2>&1",
          fmt::format(fmt::runtime(server), count));
      Words words{"unshare", "--net", "sh", "-c", script, program_};
      if (geteuid() != 0) words.insert(words.begin() + 1, "--map-root-user");
      return words;
    };
    rows_.push_back({fmt::format("host: {}", name), size, prepare});
  }

  std::string program_;
  std::vector<Row> rows_;
};

bool measure(const Row& row) {
  constexpr int round_count = 3;
  constexpr double max_ratio = 12;
  constexpr double max_mebibytes = 1024;
  struct Trial {
    unsigned size = 0;
    TemporaryFolder folder;
    Words command;
    Cost least{.cpu_seconds = HUGE_VAL};
  };
  std::array<Trial, 2> trials;
  auto& [usual, large] = trials;
  usual.size = row.usual_size;
  large.size = static_cast<unsigned>(row.usual_size * row.size_factor);
  for (int round = 0; round < round_count; ++round)
    for (Trial& trial : trials) {
      std::filesystem::current_path(trial.folder.path());
      if (round == 0) trial.command = row.prepare(trial.size);
      trial.least = std::ranges::min(trial.least, cost_of(trial.command, "/dev/null", row.status),
                                     {}, &Cost::cpu_seconds);
    }
  std::filesystem::current_path("/");
  const double ratio = large.least.cpu_seconds / usual.least.cpu_seconds;
  const bool is_met = ratio <= max_ratio && large.least.mebibytes < max_mebibytes;
  fmt::print("{:<38}{:>8}{:>8}{:8.3f}{:8.3f}{:7.1f}{:6.0f}{}\n", row.name, usual.size, large.size,
             usual.least.cpu_seconds, large.least.cpu_seconds, ratio, large.least.mebibytes,
             is_met ? "" : "  missed");
  static_cast<void>(std::fflush(stdout));
  return is_met;
}

bool measure_rows(std::span<char*> arguments) {
  const std::string_view word = arguments.size() > 1 ? arguments[1] : "";
  const Rows rows(std::filesystem::absolute(arguments.size() > 2 ? arguments[2] : FABSCOPE_BINARY));
  const auto is_chosen = [&](const Row& row) { return row.name.contains(word); };
  if (std::ranges::none_of(rows.all(), is_chosen))
    throw std::runtime_error(fmt::format("no row has '{}' in its name", word));
  fmt::print("The targets are a ratio of at most 12, and under 1024 MiB.\n");
  fmt::print("{:<38}{:>16}{:>16}{:>7}{:>6}\n", "", "sizes", "seconds", "ratio", "MiB");
  bool is_met = true;
  for (const Row& row : rows.all()) {
    try {
      if (is_chosen(row)) is_met &= measure(row);
    } catch (const std::runtime_error& error) {
      fmt::print("{}: {}\n", row.name, error.what());
      is_met = false;
    }
  }
  return is_met;
}

}  // namespace
}  // namespace fabscope

int main(int count, char** arguments) try {
  return fabscope::measure_rows({arguments, static_cast<std::size_t>(count)}) ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
