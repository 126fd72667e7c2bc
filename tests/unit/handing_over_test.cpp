// What holds work or events back must lose none, and keep their order.

#include <atomic>

#include "core/trace/input_error.h"
#include "replay/import/event_buffer.h"
#include "replay/store/side_thread.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

TEST(SideThreads, DoJobsInOrderAndLeaveNoMoreThanTheBacklog) {
  constexpr std::size_t backlog = 3;
  std::vector<std::size_t> done;
  std::atomic<std::size_t> done_count = 0;
  SideThread thread(backlog);
  std::vector<std::size_t> jobs;
  for (std::size_t job = 0; job < 500; ++job) {
    jobs.push_back(job);
    thread.start([&, job] {
      done.push_back(job);
      ++done_count;
    });
    ASSERT_LE(job + 1 - done_count, backlog);
  }
  thread.wait();
  EXPECT_EQ(done, jobs);
}

// A batch stored after one that failed would leave a gap in its capture.
TEST(SideThreads, RunNothingAfterAFailure) {
  std::atomic<bool> queued = false;
  bool ran = false;
  SideThread thread(3);
  thread.start([&] {
    queued.wait(false);
    throw InputError("disk full");
  });
  thread.start([&] { ran = true; });
  queued = true;
  queued.notify_one();
  EXPECT_EQ(error_of([&] { thread.wait(); }), "disk full");
  EXPECT_EQ(error_of([&] { thread.start([&] { ran = true; }); }), "disk full");
  EXPECT_FALSE(ran);
}

class EventBuffers : public ::testing::Test, public EventSink {
 protected:
  void accept(const Event& event) override {
    taken.emplace_back(event);
    if (taken.size() == refused) throw InputError("refused");
  }

  /// Some are larger than the buffer is at first.
  static Bytes bytes_of(std::size_t index) {
    return pattern_bytes(index % 400 == 399 ? 100'000 + index : index % 300, index);
  }

  void emit(std::size_t count) {
    for (std::size_t index = 0; index < count; ++index)
      buffer.accept({.name = std::to_string(index), .bytes = bytes_of(index)});
  }

  std::size_t refused = 0;
  std::vector<KeptEvent> taken;
  EventBuffer buffer{*this};
};

TEST_F(EventBuffers, KeepWhatEventsBorrowEvenIfTheWorkFails) {
  const auto work = [&] {
    emit(1000);
    throw InputError("cut short");
  };
  EXPECT_EQ(error_of([&] { buffer.during(work); }), "cut short");
  ASSERT_EQ(taken.size(), 1000);
  for (std::size_t index = 0; index < taken.size(); ++index) {
    EXPECT_EQ(taken[index].name, std::to_string(index));
    EXPECT_EQ(taken[index].bytes, bytes_of(index));
  }
  emit(1);
  EXPECT_EQ(taken.size(), 1001);
}

TEST_F(EventBuffers, GiveNoMoreToASinkThatHasFailed) {
  refused = 5;
  EXPECT_EQ(error_of([&] { buffer.during([&] { emit(1000); }); }), "refused");
  EXPECT_EQ(taken.size(), 5);
}

}  // namespace
}  // namespace fabscope::test
