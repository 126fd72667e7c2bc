#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Completion = Shell;

TEST_F(Completion, OffersCommandsFlagsAndValues) {
  const std::map<std::string, std::string> offers{
      {"r", "replay\nrun\n"},
      {"--ver", "--version\n"},
      {"driver ''", "build\ncheck\nexamples\n"},
      {"fuzz re", "report\n"},
      {"fuzz report --j", "--json\n--junit\n"},
      {"fuzz mlx5 --dir d scif-ly", "scif-lying\n"},
      {"run --seed 1 roce-r", "roce-rnr\n"},
      {"run roce-rnr --defect mlx5.u", "mlx5.unmap-size\n"},
      {"run roce-rnr -o roce-r", ""},
      {"open a --theme ''", "dark\nlight\n"},
      {"decode mlx5-cqe mlx5-", ""},
      {"nonsense more ''", ""}};
  for (const auto& [typed, offered] : offers) {
    const Ran ran = sh("fabscope complete -- " + typed);
    EXPECT_THAT(ran, Exits(0)) << typed;
    EXPECT_EQ(ran.out, offered) << typed;
  }
}

}  // namespace
}  // namespace fabscope::test
