// The real window under Xvfb, on ten million events against a hundred thousand of the same lossy
// stream. Each measurement is the median of three fresh processes. Times are CPU times.

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "app/gui/display.h"
#include "core/transports/builtin.h"
#include "replay/io/files.h"
#include "tests/bench/on_display.h"

namespace fabscope::gui {
namespace {

struct Measure {
  std::string_view name;
  double most_ratio = 0;
  double most = 0;
};

constexpr auto measures = std::to_array<Measure>({{"first frame, ms", 2},
                                                  {"seek, until it is drawn, ms", 2},
                                                  {"  the worst of them, ms", 2},
                                                  {"  without drawing, ms"},
                                                  {"  the same, with nothing cached, ms", 2},
                                                  {"frame while stepping, ms", 2},
                                                  {"  without the rasteriser, ms", 2},
                                                  {"frame while zooming, ms", 2},
                                                  {"longest frame while filtering, ms"},
                                                  {"filter for one PSN, to the end, ms"},
                                                  {"peak memory, MiB", 0, 500},
                                                  {"idle, % of a core", 0, 2}});

double cpu_ms(clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

double cpu_ms_of(const std::function<void()>& work) {
  const double start = cpu_ms();
  work();
  return cpu_ms() - start;
}

void record_lossy_stream(const Registry& registry, const std::filesystem::path& path,
                         std::uint64_t event_count) {
  RunConfig config = find_scenario("mlx5-stream");
  config.text += "fault drop rate=0.1%\n";
  config.settings["messages"] = std::to_string(event_count);
  CaptureWriter writer(path, Overwrite::refuse, metadata_for(config, registry), registry.layouts());
  SeededChoices choices(1);
  Run run(prepare_scenario(config, registry), registry, choices, writer);
  while (raw(run.state().seq()) < event_count && run.step()) {
  }
  writer.finish({});
}

/// The last event has to be among the rows that are drawn.
bool shows_last_row(Workbench& workbench, WindowRequest request,
                    const std::filesystem::path& transcript) {
  request.transcript = transcript;
  workbench.documents()->set_filter("");
  workbench.documents()->perform(Command::last);
  Display(workbench, request).settle();
  return read_whole(transcript)
      .contains(fmt::format(" {}\n", raw(workbench.documents()->document().source().last())));
}

/// The small capture soon lies in the cache as a whole, so each of these starts afresh.
double uncached_seek_ms(const Document& shown) {
  constexpr int count = 20;
  std::mt19937_64 random(2);
  double total = 0;
  for (int index = 0; index < count; ++index) {
    Document document(shown.registry, {shown.file(), shown.source().path()});
    total += cpu_ms_of([&] { document.move_to(Seq{random() % raw(document.source().last())}); });
  }
  return total / count;
}

std::vector<double> measure_in_window(Workbench& workbench, const WindowRequest& request) {
  constexpr int seek_count = 60;
  constexpr int steps_after_seek = 4;
  constexpr int zoom_count = 24;
  Display display(workbench, request);
  do display.draw_frame();
  while (workbench.documents() == nullptr);
  const double first_frame = cpu_ms();
  display.settle();

  DocumentScreen& screen = *workbench.documents();
  std::mt19937_64 random(1);
  double seeks = 0;
  double worst_seek = 0;
  double seek_frames = 0;
  double frames = 0;
  double own_share = 0;
  for (std::size_t index = 0; index < seek_count; ++index) {
    screen.choose_view(view_table[index % view_table.size()].command);
    const Seq target{random() % raw(screen.document().source().last())};
    const double seek = cpu_ms_of([&] { screen.document().move_to(target); });
    seeks += seek;
    const double drawn = seek + cpu_ms_of([&] { display.draw_frame(); });
    seek_frames += drawn;
    worst_seek = std::max(worst_seek, drawn);
    workbench.finish();
    const double own_start = cpu_ms(CLOCK_THREAD_CPUTIME_ID);
    for (int step = 0; step < steps_after_seek; ++step)
      frames += cpu_ms_of([&] {
        screen.perform(step % 2 == 0 ? Command::previous : Command::next);
        display.draw_frame();
      });
    own_share += cpu_ms(CLOCK_THREAD_CPUTIME_ID) - own_start;
  }
  const double zooms = cpu_ms_of([&] {
    for (int index = 0; index < zoom_count; ++index) {
      screen.perform(index < zoom_count / 2 ? Command::zoom_in : Command::zoom_out);
      display.draw_frame();
    }
  });
  double longest = 0;
  screen.set_filter("kind == message");
  while (screen.document().progress())
    longest = std::max(longest, cpu_ms_of([&] { display.draw_frame(); }));
  const double rare_filter = cpu_ms_of([&] {
    screen.set_filter("bth.psn == 1000");
    workbench.finish();
  });
  display.settle();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto rest = [&](int seconds) {
    for (const Deadline end = Deadline::in(std::chrono::seconds(seconds)); !end.passed();)
      display.turn();
  };
  // The window system's first events have been waiting, and each asks for frames.
  rest(1);
  const double idle = cpu_ms_of([&] { rest(5); });
  constexpr int frame_count = seek_count * steps_after_seek;
  return {first_frame,
          seek_frames / seek_count,
          worst_seek,
          seeks / seek_count,
          uncached_seek_ms(screen.document()),
          frames / frame_count,
          own_share / frame_count,
          zooms / zoom_count,
          longest,
          rare_filter,
          static_cast<double>(usage.ru_maxrss) / 1024,
          idle / 50};
}

/// In a process of its own, so that nothing is warm but the files.
std::vector<double> measure(const std::filesystem::path& capture) {
  const TemporaryFolder folder;
  const int status = Child([&] {
                       setenv("XDG_STATE_HOME", folder.path().c_str(), 1);
                       const Registry registry(builtin_transports());
                       const WindowRequest request{.file = capture, .width = 1440, .height = 900};
                       Workbench workbench(registry, request);
                       std::ofstream results(folder.path() / "results");
                       for (const double value : measure_in_window(workbench, request))
                         results << value << '\n';
                       return shows_last_row(workbench, request, folder.path() / "screen") ? 0 : 1;
                     }).wait();
  if (status != 0)
    throw std::runtime_error(status == 1 ? "the last row was not drawn" : "the window failed");
  std::ifstream results(folder.path() / "results");
  return {std::istream_iterator<double>(results), {}};
}

int compare_sizes() {
  constexpr std::array<std::uint64_t, 2> sizes{100'000, 10'000'000};
  constexpr std::size_t rounds = 3;
  const TemporaryFolder folder;
  const auto capture = [&](std::size_t size) {
    return folder.path() / fmt::format("{}.fabcap", sizes[size]);
  };
  for (std::size_t size = 0; size < sizes.size(); ++size)
    Child([&] {
      record_lossy_stream(Registry(builtin_transports()), capture(size), sizes[size]);
      return 0;
    }).wait();
  std::array<std::vector<std::vector<double>>, sizes.size()> results;
  for (std::size_t round = 0; round < rounds * sizes.size(); ++round)
    results[round % sizes.size()].push_back(measure(capture(round % sizes.size())));

  bool all_hold = true;
  fmt::print("{:<38}{:>12}{:>12}{:>8}\n", "events", grouped(sizes[0]), grouped(sizes[1]), "ratio");
  for (std::size_t index = 0; index < measures.size(); ++index) {
    for (auto& of_size : results)
      std::ranges::sort(of_size, {}, [&](const auto& it) { return it.at(index); });
    const double small = results[0][rounds / 2][index];
    const double large = results[1][rounds / 2][index];
    const auto [name, most_ratio, most] = measures[index];
    const bool holds =
        (most_ratio == 0 || large <= small * most_ratio) && (most == 0 || large < most);
    fmt::print("{:<38}{:>12.2f}{:>12.2f}{:>8.2f}{}\n", name, small, large, large / small,
               holds ? "" : "  MISSED");
    all_hold = all_hold && holds;
  }
  fmt::print("the last row was drawn in each\n");
  return all_hold ? 0 : 1;
}

}  // namespace
}  // namespace fabscope::gui

int main(int argc, char** argv) {
  return fabscope::run_on_a_display(argc, argv, fabscope::gui::compare_sizes);
}
