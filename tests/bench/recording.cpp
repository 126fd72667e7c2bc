// Events a second on the scenario mlx5-stream, each as a ratio to a baseline measured in this run:
// a bare loop that inserts one SQLite row an event.

#include <benchmark/benchmark.h>

#include "core/transports/builtin.h"
#include "replay/run/replay.h"
#include "replay/store/capture_reader.h"

namespace fabscope {
namespace {

using Clock = std::chrono::steady_clock;

const Registry& registry() {
  static const Registry instance(builtin_transports());
  return instance;
}

RunConfig stream() {
  RunConfig config = find_scenario("mlx5-stream");
  config.settings["messages"] = "25000";
  return config;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::uint64_t insert_rows() {
  constexpr std::uint64_t row_count = 1'000'000;
  const TemporaryFolder folder;
  const OutputFile file(folder.path() / "rows.db", Overwrite::refuse);
  Database database(file.path(), Database::Access::write);
  database.execute(
      "PRAGMA synchronous = OFF; CREATE TABLE events(seq INTEGER PRIMARY KEY, time, kind, object, "
      "cause, a, b, name); BEGIN");
  Query insert = database.query("INSERT INTO events VALUES(?, ?, ?, ?, ?, ?, ?, ?)");
  for (std::uint64_t seq = 1; seq <= row_count; ++seq)
    insert
        .with(seq, seq * 70, seq % 12, seq / 10, seq - 1, seq * 4096, seq % 2048,
              std::string_view("doorbell"))
        .step();
  database.execute("COMMIT");
  return row_count;
}

using Work = std::function<std::uint64_t()>;

/// Events a second.
struct Rate {
  double by_clock = 0;
  double by_cpu = 0;
};

/// `work` returns how many events it handled.
Rate rate_of(const Work& work) {
  const Clock::time_point start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  const auto count = static_cast<double>(work());
  return {count / seconds_since(start),
          count * CLOCKS_PER_SEC / static_cast<double>(std::clock() - cpu_start)};
}

/// A shared machine's speed drifts, so each run is compared with a baseline run just before it, and
/// the medians count.
void measure(benchmark::State& state, const Work& work) {
  std::map<std::string, std::vector<double>> figures;
  while (state.KeepRunning()) {
    state.PauseTiming();
    const Rate baseline = rate_of(insert_rows);
    state.ResumeTiming();
    const Rate rate = rate_of(work);
    figures["events/s"].push_back(rate.by_clock);
    figures["x baseline"].push_back(rate.by_clock / baseline.by_clock);
    figures["x by CPU time"].push_back(rate.by_cpu / baseline.by_cpu);
  }
  for (auto& [name, values] : figures) {
    std::ranges::sort(values);
    state.counters[name] = values[values.size() / 2];
  }
}

std::uint64_t run_stream(TraceObserver& observer) {
  SeededChoices choices(1);
  Run run(prepare_scenario(stream(), registry()), registry(), choices, observer);
  run.run_to_end();
  return raw(run.state().seq());
}

std::uint64_t record_stream(const std::filesystem::path& path) {
  CaptureWriter writer(path, Overwrite::allow, metadata_for(stream(), registry()),
                       registry().layouts());
  const std::uint64_t event_count = run_stream(writer);
  writer.finish({});
  return event_count;
}

void simulate_and_check(benchmark::State& state) {
  TraceObserver nobody;
  measure(state, [&] { return run_stream(nobody); });
}

void simulate_check_and_record(benchmark::State& state) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "a.fabcap";
  measure(state, [&] { return record_stream(path); });
  const auto event_count = static_cast<double>(CaptureReader(path).event_count());
  const std::uint64_t payload_size =
      Database(path, Database::Access::read).number("SELECT sum(length(payload)) FROM batches");
  state.counters["bytes/event"] = static_cast<double>(file_size(path)) / event_count;
  state.counters["beyond payloads"] =
      static_cast<double>(file_size(path) - payload_size) / event_count;
}

void replay_exactly(benchmark::State& state) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "a.fabcap";
  const std::uint64_t event_count = record_stream(path);
  measure(state, [&] {
    if (!replay(path, registry(), ReplayMode::exact).verdict.passed())
      state.SkipWithError("the replay diverged");
    return event_count;
  });
}

void check_a_capture(benchmark::State& state) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "a.fabcap";
  record_stream(path);
  measure(state, [&] {
    TraceObserver nobody;
    Checker checker(registry().rule_sets(), nobody);
    CaptureReader(path).read(checker);
    return raw(checker.state().seq());
  });
}

}  // namespace
}  // namespace fabscope

int main(int argc, char** argv) {
  using namespace fabscope;
  benchmark::Initialize(&argc, argv);
  for (const auto& [name, function] :
       {std::pair("simulate_and_check", &simulate_and_check),
        std::pair("simulate_check_and_record", &simulate_check_and_record),
        std::pair("replay_exactly", &replay_exactly),
        std::pair("check_a_capture", &check_a_capture)})
    benchmark::RegisterBenchmark(name, function)->Unit(benchmark::kMillisecond)->Iterations(11);
  return benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
}
