// Arguments and values that are declared once, as structs.

#include "core/scenario/arguments.h"
#include "core/transports/builtin.h"
#include "replay/run/record.h"
#include "tests/support/shell.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

template <class V>
constexpr bool takes_positions = requires { V{1, 2}; };
static_assert(!takes_positions<RingMove>);
static_assert(!std::is_convertible_v<decltype(RingMove::from), decltype(RingMove::to)>);
static_assert(!std::is_convertible_v<ObjectId, field::Size>);

TEST(TypedValues, GiveTheShapeAndComeBack) {
  Event event;
  event.set(DmaAccess{.address = 0x1000, .size = 8, .issuer = ObjectId{3}});
  EXPECT_THAT(event.shape,
              ElementsAre(FieldSpec{"address", Format::address}, FieldSpec{"size"},
                          FieldSpec{"via", Format::object}, FieldSpec{"issuer", Format::object}));
  EXPECT_EQ(event.values, (EventValues{0x1000, 8, 0, 3}));
  EXPECT_EQ(*event.by_name<MemoryAccess>().size, 8);
  EXPECT_TRUE(event.has<DmaAccess>());
  event.omit_from(&DmaAccess::via);
  EXPECT_FALSE(event.has<DmaAccess>());
  EXPECT_EQ(*event.as<DmaAccess>().issuer, ObjectId::none);
}

struct FirstDigits : Arguments {
  int a = take({.name = "a"});
  int b = take({.name = "b"});
  int c = take({.name = "c"});
  int d = take({.name = "d"});
  int e = take({.name = "e"});
  int f = take({.name = "f"});
};

struct JoinDigits : FirstDigits {
  int g = take({.name = "g"});
  int h = take({.name = "h"});
  bool i = take({.name = "i", .words = "no yes"});
  int j = take({.name = "j", .fallback = 7});

  [[nodiscard]] std::int64_t run() const {
    std::int64_t number = 0;
    for (const int digit : {a, b, c, d, e, f, g, h, i ? 1 : 0, j}) number = 10 * number + digit;
    return number;
  }
};

using TypedArguments = Shell;

TEST_F(TypedArguments, TenReachTheOperationAndItsCapture) {
  std::vector<Transport> transports = builtin_transports();
  transports.push_back(
      {.name = "digits", .operations = {operation<JoinDigits>({.name = "digits.join"})}});
  const Registry digits(std::move(transports));
  const Scenario scenario = parse_scenario(
      "node n\nthread t on n\n  digits.join 9 8 7 6 5 4 3 2 yes -> 9876543217\n", "digits", digits);
  SeededChoices choices(1);
  CaptureWriter writer(path("digits"), Overwrite::refuse, {});
  fabscope::Run run(scenario, digits, choices, writer);
  run.run_to_end();
  EXPECT_TRUE(run.verdict().passed());
  writer.finish(run.verdict());
  EXPECT_THAT(sh("fabscope events digits --json --filter 'action == called'").out,
              HasSubstr(R"("h":2,"i":"yes","j":7)"));
}

}  // namespace
}  // namespace fabscope::test
