// What a scenario asks for and does not get must show in its verdict.

#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

TEST(FutileStatements, AnExitOutsideAProcessIsAWrongResult) {
  EXPECT_THAT(simulate("node host\nthread app on host\n  exit\n")->verdict.failures("test"),
              ElementsAre(HasSubstr("test:3: exit gave -ESRCH, not 0")));
  EXPECT_TRUE(simulate("node host\nthread app on host\n  exit -> -ESRCH\n")->verdict.passed());
  EXPECT_TRUE(
      simulate("node host\nprocess one on host\nthread app in one\n  exit\n")->verdict.passed());
}

TEST(FutileStatements, AnRnrStormThatNeverEndsIsNoPass) {
  const std::string refused = "conn = roce.connect wire; roce.send conn; wait idle";
  for (const std::string& scenario :
       {on_cable(refused),
        on_card("conn = mlx5.create card peer=source; wait idle; mlx5.destroy conn",
                "fault fail_alloc where name == receive")}) {
    const TracePtr trace = simulate(scenario);
    EXPECT_EQ(trace->verdict.answer(), Answer::inconclusive) << scenario;
    EXPECT_THAT(trace->rules(), Contains("roce.unanswered"));
  }
  const TracePtr recovered = simulate(on_cable(refused + "; roce.receive conn at=far"));
  EXPECT_THAT(recovered->rules(), Contains("roce.rnr"));
  EXPECT_TRUE(recovered->verdict.passed());
}

}  // namespace
}  // namespace fabscope::test
