// Which judge is shown which event, and in what order.

#include "core/rules/checker.h"
#include "core/trace/tracer.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

constexpr Rule heard_rule{"test.heard", Severity::note, "", ""};

/// Counts the messages of any transport.
class MessageCount final : public Subscriber {
 public:
  explicit MessageCount(const Court& court) : Subscriber(court) {
    on(Kind::message, [this](const Event&) { ++count; });
  }

  [[nodiscard]] const int* if_odd(const Event& /*event*/) const {
    return count % 2 == 1 ? &count : nullptr;
  }

  int count = 0;
};

/// Reports each event that it hears, as "LETTER:EVENT".
template <char Letter, const Interest& Heard>
class Echo final : public Judge {
 public:
  explicit Echo(const Court& court) : Judge(court, Heard) {}

  void judge(const Event& event) override {
    report(heard_rule, event, fmt::format("{}:{}", Letter, raw(event.seq)));
  }
};

class CountRules final : public Judge {
 public:
  explicit CountRules(const Court& court) : Judge(court) {
    on(Action::sent, &MessageCount::if_odd, &CountRules::tell);
  }

 private:
  void tell(const Event& event, int count) const {
    report(heard_rule, event, fmt::format("{} before {}", count, raw(event.seq)));
  }
};

constexpr Interest locks = Kind::lock;
constexpr Interest beads = Interest({Action::sent, Action::taken}).from("beads");
constexpr Interest red_rings = Interest(Kind::object).named("red").about(ObjectType::ring);

class Subscriptions : public ::testing::Test, public TraceObserver {
 protected:
  using Happening = std::pair<std::string_view, Action>;

  std::vector<std::string> hear(const std::vector<RuleSet>& sets,
                                const std::function<void(Tracer&)>& emit) {
    Checker checker(sets, *this);
    Tracer tracer(checker);
    emit(tracer);
    return std::exchange(heard_, {});
  }

  std::vector<std::string> hear(const std::vector<RuleSet>& sets,
                                const std::vector<Happening>& happenings) {
    return hear(sets, [&](Tracer& tracer) {
      for (const auto& [transport, action] : happenings)
        tracer.emit({ObjectId::none, transport}, {.action = action});
    });
  }

 private:
  void on_finding(const Finding& finding) override { heard_.push_back(finding.message); }

  std::vector<std::string> heard_;
};

TEST_F(Subscriptions, AKindBringsAllItsActionsFromEveryTransport) {
  EXPECT_THAT(hear({{{}, make_judge<Echo<'l', locks>>}}, {{"core", Action::requested},
                                                          {"beads", Action::taken},
                                                          {"core", Action::waiting},
                                                          {"", Action::unlocked}}),
              ElementsAre("l:1", "l:2", "l:4"));
}

TEST_F(Subscriptions, OneTransportsActionsComeFromNoOther) {
  EXPECT_THAT(hear({{{}, make_judge<Echo<'b', beads>>}}, {{"beads", Action::sent},
                                                          {"beans", Action::sent},
                                                          {"bead", Action::sent},
                                                          {"", Action::sent},
                                                          {"beads", Action::unlocked},
                                                          {"beads", Action::taken}}),
              ElementsAre("b:1", "b:6"));
}

TEST_F(Subscriptions, ANameAndATypeNarrowThem) {
  const auto emit = [](Tracer& tracer) {
    const Subject ring = tracer.create({}, ObjectType::ring, "red");
    tracer.create({}, ObjectType::ring, "blue");
    const Subject lock = tracer.create({}, ObjectType::lock, "red");
    tracer.emit(lock, {.action = Action::destroyed, .name = "red"});
    tracer.emit(ring, {.action = Action::destroyed, .name = "red"});
  };
  EXPECT_THAT(hear({{{}, make_judge<Echo<'r', red_rings>>}}, emit), ElementsAre("r:1", "r:5"));
}

TEST_F(Subscriptions, AJudgeThatAwaitsATransportGetsItsFirstEventAndKeepsItsPlace) {
  EXPECT_THAT(
      hear({{{}, make_judge<Echo<'a', locks>>, "beads"}, {{}, make_judge<Echo<'l', locks>>}},
           {{"core", Action::taken}, {"beads", Action::taken}, {"core", Action::taken}}),
      ElementsAre("l:1", "a:2", "l:2", "a:3", "l:3"));
}

TEST_F(Subscriptions, JudgesShareFactsAndSeeThemAsBeforeTheEvent) {
  EXPECT_THAT(hear({{{}, make_judge<CountRules>}, {{}, make_judge<CountRules>, "beads"}},
                   {{"core", Action::dropped}, {"beads", Action::sent}, {"beads", Action::sent}}),
              ElementsAre("1 before 2", "1 before 2"));
}

TEST_F(Subscriptions, ManyMadeUpTransportsHideNothing) {
  const auto emit = [](Tracer& tracer) {
    for (int number = 0; number < 100; ++number)
      tracer.emit({ObjectId::none, std::to_string(number)}, {.action = Action::sent});
    tracer.emit({ObjectId::none, "beads"}, {.action = Action::sent});
    tracer.emit({ObjectId::none, "other"}, {.action = Action::taken});
  };
  EXPECT_THAT(hear({{{}, make_judge<Echo<'b', beads>>}, {{}, make_judge<Echo<'l', locks>>}}, emit),
              ElementsAre("b:101", "l:102"));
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
