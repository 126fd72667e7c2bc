// What holds work or events back must lose none, and keep their order.

#include <atomic>
#include <thread>

#include "core/base/input_error.h"
#include "replay/import/event_buffer.h"
#include "replay/io/side_thread.h"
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

TEST(SideThreads, AreIdleOnlyWithNoJobLeft) {
  std::atomic<bool> may_end = false;
  SideThread thread;
  EXPECT_TRUE(thread.is_idle());
  thread.start([&] { may_end.wait(false); });
  EXPECT_FALSE(thread.is_idle());
  may_end = true;
  may_end.notify_one();
  thread.wait();
  EXPECT_TRUE(thread.is_idle());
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

class EventBuffers : public ::testing::TestWithParam<std::tuple<std::size_t, Ahead>>,
                     public EventSink {
 protected:
  void accept(const Event& event) override {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_GE(announced_count, taken.size() + 1);
    taken.emplace_back(event);
    if (taken.size() == refused) throw InputError("refused");
  }

  /// Some are larger than a whole batch usually is.
  static Bytes bytes_of(std::size_t index) {
    return pattern_bytes(index % 4000 == 399 ? 300'000 + index : index % 300, index);
  }

  /// Gives whether there are fewer than the test's count yet.
  bool emit_one() {
    const std::size_t index = emitted_count++;
    buffer.before_next_event([this] {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      ++announced_count;
    });
    buffer.accept({.name = std::to_string(index), .bytes = bytes_of(index)});
    return emitted_count < wanted_count;
  }

  void expect_taken(std::size_t count) {
    ASSERT_EQ(taken.size(), count);
    for (std::size_t index = 0; index < count; ++index) {
      ASSERT_EQ(taken[index].name, std::to_string(index));
      ASSERT_EQ(taken[index].bytes, bytes_of(index));
    }
  }

  std::thread::id caller = std::this_thread::get_id();
  std::size_t wanted_count = std::get<std::size_t>(GetParam());
  std::size_t emitted_count = 0;
  std::size_t announced_count = 0;
  std::size_t refused = 0;
  std::vector<KeptEvent> taken;
  EventBuffer buffer{*this, std::get<Ahead>(GetParam())};
};

TEST_P(EventBuffers, PassOnAllInOrderAndOnTheCallersThread) {
  buffer.run_ahead([&] { return emit_one(); });
  expect_taken(wanted_count);
  emit_one();
  expect_taken(wanted_count + 1);
}

TEST_P(EventBuffers, PassOnWhatCameBeforeAFailure) {
  const auto step = [&] {
    if (!emit_one()) throw InputError("cut short");
    return true;
  };
  EXPECT_EQ(error_of([&] { buffer.run_ahead(step); }), "cut short");
  expect_taken(wanted_count);
}

TEST_P(EventBuffers, EndWhenTheSinkFails) {
  refused = wanted_count;
  const auto endless_step = [&] {
    emit_one();
    return true;
  };
  EXPECT_EQ(error_of([&] { buffer.run_ahead(endless_step); }), "refused");
  expect_taken(refused);
}

INSTANTIATE_TEST_SUITE_P(Counts, EventBuffers,
                         ::testing::Combine(::testing::Values(1, 400, 401, 20'000),
                                            ::testing::Values(Ahead::on_this_thread,
                                                              Ahead::on_another_thread)));

}  // namespace
}  // namespace fabscope::test
