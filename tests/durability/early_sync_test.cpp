// A large capture goes to the disk while it is being written, so that its end need not wait.

#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <random>

#include "core/trace/tracer.h"
#include "replay/store/capture_writer.h"
#include "tests/support/shell.h"

namespace {

std::mutex synced_mutex;
std::uintmax_t most_synced = 0;  ///< The size of the largest file that a side thread has synced.

}  // namespace

// It stands in for the C library's in this program.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fdatasync(int descriptor) {
  std::error_code error;
  const std::uintmax_t size =
      std::filesystem::file_size(fmt::format("/proc/self/fd/{}", descriptor), error);
  if (syscall(SYS_gettid) != getpid() && !error) {
    const std::scoped_lock lock(synced_mutex);
    most_synced = std::max(most_synced, size);
  }
  return static_cast<int>(syscall(SYS_fdatasync, descriptor));
}

namespace fabscope::test {
namespace {

class EarlySync : public Shell, public ::testing::WithParamInterface<Overwrite> {
 protected:
  static constexpr std::size_t event_size = 4096;

  /// Events that do not compress. Gives the size of what was synced without being asked for.
  [[nodiscard]] std::uintmax_t record(std::size_t size) const {
    if (GetParam() == Overwrite::allow) write("a.fabcap", "an older file");
    most_synced = 0;
    {
      CaptureWriter writer(path("a.fabcap"), GetParam(), {});
      Checker checker({}, writer);
      Tracer tracer(checker);
      std::mt19937_64 random(seeds[0]);
      std::array<std::uint64_t, event_size / sizeof(std::uint64_t)> words{};
      for (std::size_t done = 0; done < size; done += event_size) {
        std::ranges::generate(words, std::ref(random));
        tracer.emit({},
                    {.action = Action::sent,
                     .bytes = {reinterpret_cast<const std::uint8_t*>(words.data()), event_size}});
      }
      writer.flush();
    }
    return most_synced;
  }
};

TEST_P(EarlySync, BeginsAfter16MiB) { EXPECT_GE(record(std::size_t{20} << 20U), 15U << 20U); }

TEST_P(EarlySync, SparesASmallCapture) { EXPECT_LT(record(std::size_t{8} << 20U), 1U << 20U); }

INSTANTIATE_TEST_SUITE_P(NewOrReplacing, EarlySync,
                         ::testing::Values(Overwrite::refuse, Overwrite::allow));

}  // namespace
}  // namespace fabscope::test
