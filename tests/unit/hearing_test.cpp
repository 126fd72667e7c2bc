// Which judge is shown which event, and in what order.

#include <fmt/core.h>

#include "core/rules/checker.h"
#include "core/trace/tracer.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

constexpr Rule heard_rule{"test.heard", Severity::note, "", ""};

/// Reports each event that it is shown. Judges are numbered as they are made.
class EchoJudge final : public Judge {
 public:
  EchoJudge(const Court& court, const Interest& interest) : Judge(court, interest) {}

  void judge(const Event& event) override {
    report(heard_rule, event, fmt::format("{}:{}", number_, raw(event.seq)));
  }

  static inline int made_count = 0;

 private:
  int number_ = made_count++;
};

std::unique_ptr<Judge> judge_of_locks(const Court& court) {
  return std::make_unique<EchoJudge>(court, Interest{.of_any = {Kind::lock}});
}

std::unique_ptr<Judge> judge_of_beads(const Court& court) {
  return std::make_unique<EchoJudge>(
      court, Interest{.of_any = {Action::taken}, .transport = "beads", .of_own = {Kind::message}});
}

class Hearing : public ::testing::Test, public TraceObserver {
 protected:
  using Happening = std::pair<std::string_view, Action>;

  /// "JUDGE:EVENT", the first counted from 0 and the second from 1.
  std::vector<std::string> hear(const std::vector<RuleSet>& sets,
                                const std::vector<Happening>& happenings) {
    EchoJudge::made_count = 0;
    Checker checker(sets, *this);
    Tracer tracer(checker);
    for (const auto& [transport, action] : happenings)
      tracer.emit({ObjectId::none, transport}, {.action = action});
    return std::exchange(heard_, {});
  }

 private:
  void on_finding(const Finding& finding) override { heard_.push_back(finding.message); }

  std::vector<std::string> heard_;
};

TEST_F(Hearing, AKindBringsAllItsActionsFromEveryTransport) {
  EXPECT_THAT(hear({{{}, judge_of_locks}}, {{"core", Action::requested},
                                            {"beads", Action::taken},
                                            {"core", Action::waiting},
                                            {"", Action::unlocked}}),
              ElementsAre("0:1", "0:2", "0:4"));
}

TEST_F(Hearing, OwnActionsComeFromNoOtherTransport) {
  EXPECT_THAT(hear({{{}, judge_of_beads}}, {{"beads", Action::sent},
                                            {"beans", Action::sent},
                                            {"bead", Action::sent},
                                            {"", Action::sent},
                                            {"beads", Action::unlocked},
                                            {"core", Action::taken}}),
              ElementsAre("0:1", "0:6"));
}

TEST_F(Hearing, AJudgeThatAwaitsATransportGetsItsFirstEventAndKeepsItsPlace) {
  EXPECT_THAT(hear({{{}, judge_of_beads, "beads"}, {{}, judge_of_locks}},
                   {{"core", Action::taken}, {"beads", Action::sent}, {"core", Action::taken}}),
              ElementsAre("0:1", "1:2", "1:3", "0:3"));
}

TEST_F(Hearing, ThereIsNoLimitToTheJudges) {
  constexpr std::size_t count = 2 * Panel::max_seats + 1;
  std::vector<std::string> expected(count);
  for (std::size_t index = 0; index < count; ++index) expected[index] = fmt::format("{}:2", index);
  EXPECT_EQ(hear({count, RuleSet{{}, judge_of_beads, "beads"}},
                 {{"core", Action::taken}, {"beads", Action::sent}}),
            expected);
}

TEST(ShortTexts, DifferWhereverALetterDoes) {
  for (std::size_t size = 0; size <= 20; ++size) {
    // On the heap and without an end mark, so that ASan sees a read beyond it.
    const std::vector<char> letters(size, 'a');
    const std::string_view text(letters.data(), size);
    EXPECT_TRUE(same_text(text, std::string(size, 'a')));
    EXPECT_FALSE(same_text(text, std::string(size + 1, 'a')));
    for (std::size_t index = 0; index < size; ++index)
      EXPECT_FALSE(same_text(text, std::string(text).replace(index, 1, "b"))) << size << index;
  }
}

TEST(States, TakeNoObjectForItsOwnParentOrOwner) {
  const ObjectId id{1};
  State state;
  state.apply({.action = Action::created,
               .values = {raw(id), raw(ObjectType::thread), 1},
               .seq = Seq{1},
               .object = id,
               .thread = id,
               .actor = id});
  ASSERT_NE(state.find(id), nullptr);
  EXPECT_EQ(state.find(id)->parent, ObjectId::none);
  EXPECT_EQ(state.find(id)->owner, ObjectId::none);
}

}  // namespace
}  // namespace fabscope::test
