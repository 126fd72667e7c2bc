#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using DriverBuild = Shell;

TEST_F(DriverBuild, EveryMissingNameOfEverySourceIsListedAtOnce) {
  write("one.c", R"(#include <linux/pci.h>
int f(struct pci_dev *d) { rare_call(d); return RARE_FLAG + d->rare + !!d->bus->rarer; }
int g(void) { rare_t *local = 0; return of_two() + !local; }
)");
  write("two.c", R"(static const struct file_operations operations = {.rarest = 0};
struct holder { struct rare_lock lock; };
static DEFINE_RARE(thing);
int of_two(void) { return other_call(); }
)");
  const Ran ran = sh("fabscope driver build one.c two.c -o it.so");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("lacks 9 names"));
  for (const char* line :
       {"rare_call, at one.c:2", "RARE_FLAG, at one.c:2", "pci_dev.rare, at one.c:2",
        "pci_bus.rarer, at one.c:2", "rare_t, at one.c:3", "file_operations.rarest, at two.c:1",
        "struct rare_lock, at two.c:2", "DEFINE_RARE, at two.c:3", "other_call, at two.c:4"})
    EXPECT_THAT(ran.err, HasSubstr(fmt::format("  {}", line)));
}

}  // namespace
}  // namespace fabscope::test
