#include "fuzz/triage/crashes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cctype>

#include "core/base/text.h"
#include "fuzz/targets/hang_watch.h"
#include "replay/io/child.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

/// A number that a child process can leave for its parent, however it ends.
class SharedCount : Immovable {
 public:
  SharedCount()
      : page_(mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (page_ == MAP_FAILED) throw std::bad_alloc();
  }
  ~SharedCount() override { munmap(page_, sizeof(std::uint64_t)); }

  [[nodiscard]] std::uint64_t& value() const { return *static_cast<std::uint64_t*>(page_); }

 private:
  void* page_;
};

/// Counts what it passes on to the writer, and at the given count has that commit and exits.
class FlushingObserver final : public TraceObserver {
 public:
  FlushingObserver(CaptureWriter& writer, std::uint64_t& count, std::uint64_t flush_at)
      : writer_(writer), count_(count = 0), flush_at_(flush_at) {}

  void on_event(const Event& event, const State& state) override {
    writer_.on_event(event, state);
    count();
  }
  void on_finding(const Finding& finding) override {
    writer_.on_finding(finding);
    count();
  }
  void on_choice(const Choice& choice) override {
    writer_.on_choice(choice);
    count();
  }

 private:
  void count() {
    if (++count_ != flush_at_) return;
    writer_.flush();
    std::_Exit(0);
  }

  CaptureWriter& writer_;
  std::uint64_t& count_;
  std::uint64_t flush_at_;
};

/// The innermost function of ours in the report's first stack, without its parameters.
std::string_view culprit_in(std::string_view log) {
  constexpr std::string_view mark = " in fabscope::";
  const std::size_t at = log.find(mark, std::min(log.size(), log.rfind("ERROR: ")));
  if (at == std::string_view::npos) return {};
  const std::string_view line = log.substr(at + mark.size(), log.find('\n', at) - at - mark.size());
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  const std::size_t last_unnamed = line.substr(0, line.find(") ")).find(unnamed);
  const bool in_unnamed = last_unnamed != std::string_view::npos && last_unnamed == line.find('(');
  return line.substr(0, line.find_first_of("( ", in_unnamed ? last_unnamed + unnamed.size() : 0));
}

}  // namespace

std::string_view text_after(std::string_view log, std::string_view mark) {
  const std::size_t at = log.rfind(mark);
  if (at == std::string_view::npos) return {};
  log.remove_prefix(at + mark.size());
  return log.substr(0, log.find('\n'));
}

Failure crash_in(std::string_view log) {
  if (log.contains(hang_mark))
    return {"crash", std::string(hang_signature),
            "timeout: a run takes seconds of processor time and gets no further"};
  const std::string summary(text_after(log, "SUMMARY: "));
  const std::vector<std::string_view> words = split(summary, ' ');
  if (words.size() < 2) return {"crash", "crash", summary.empty() ? "the process died" : summary};
  const std::string_view kind = summary.contains(" leaked ") ? "leak" : words[1];
  // A slow or greedy run is stopped wherever it happens to be.
  if (kind == "timeout" || kind == "out-of-memory")
    return {"crash", fmt::format("crash {}", kind), summary};
  const std::string_view culprit = culprit_in(log);
  return {"crash",
          culprit.empty() ? "crash " + summary : fmt::format("crash {} in {}", kind, culprit),
          summary};
}

std::optional<Failure> crash_of(const std::function<void()>& work) {
  constexpr unsigned time_limit_s = 60;
  constexpr std::size_t max_log_size = 1U << 20U;
  const TemporaryFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  const int status = Child([&] {
                       alarm(time_limit_s);
                       dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
                       try {
                         work();
                       } catch (const InputError&) {
                         return 0;
                       }
                       return 0;
                     }).wait();
  if (status == 0) return std::nullopt;
  const std::string text(as_text(read_head(log, max_log_size)));
  return crash_in(text.contains("SUMMARY: ") || text.contains(hang_mark)
                      ? text
                      : fmt::format("SUMMARY: exit status {}", status));
}

void record_guarded(const Execution& execute, const Metadata& metadata,
                    const std::filesystem::path& path, std::chrono::seconds step_limit) {
  constexpr std::uint64_t steps_between_looks = 20'000;
  const SharedCount observed;
  const auto record = [&](std::uint64_t flush_at) {
    std::filesystem::remove(path);
    return crash_of([&] {
      CaptureWriter writer(path, Overwrite::refuse, metadata);
      FlushingObserver observer(writer, observed.value(), flush_at);
      watch_for_hangs();
      expect_progress_within(step_limit);
      execute(
          observer,
          [&](const Run& run) {
            expect_progress_within(step_limit);
            return run.step_count() % steps_between_looks != 0 || run.verdict().unexpected.empty();
          },
          [&](const Run& run) {
            expect_no_progress();
            if (run.ended())
              writer.finish(Outcome::of(run).verdict);
            else
              writer.flush();
          });
    });
  };
  // The first attempt tells how far the run gets.
  if (record(0)) static_cast<void>(record(observed.value()));
}

}  // namespace fabscope
