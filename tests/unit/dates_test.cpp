#include "core/logs/dates.h"

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Dates = Shell;

TEST_F(Dates, AgreeWithTheDateCommand) {
  for (const char* text : {"2024-05-17", "2024-05-17T09:30", "2024-05-17t09:30:00.25z",
                           "2024-02-29 23:59:59,5 UTC", "2024-05-17 11:30+02:00",
                           "2024-05-17 02:30:05 -0700", "2024-05-17T11:30:00+02", "@1715938200.5"})
    EXPECT_EQ(fmt::format("{}\n", parse_date(text).value_or(Time()).count()),
              sh(fmt::format("date -u -d '{}' +%s%N", text)).out)
        << text;
  for (const char* text : {"noon", "2023-02-29", "2024-05-17T24:00", "2024-05-17T09:30:000",
                           "1969-12-31", "2024-05-17T09:30 CEST", "2024-05-17T", "12 monkeys"})
    EXPECT_EQ(parse_date(text), std::nullopt) << text;
}

}  // namespace
}  // namespace fabscope::test
