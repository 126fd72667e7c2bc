// `driver build` and `driver check` on a folder with a Kbuild or Makefile.

#include "tests/driver/reported.h"

namespace fabscope::test {
namespace {

using ::testing::AllOf;

class Folder : public Reported {
 protected:
  [[nodiscard]] Ran check(std::string_view options) const {
    return sh(fmt::format(
        "mkdir -p tmp && TMPDIR=$PWD/tmp fabscope driver check src --time 1 --seed 1 {}", options));
  }
};

TEST_F(Folder, MakeEvaluatesTheFileAsForTheKernelAndWritesNothing) {
  must("mkdir -p 'my $drivers/it/part' 'my $drivers/include'");
  write("my $drivers/include/shared.h", "#define SHARED 1\n");
  write("my $drivers/it/first.h", "#define FORCED 1\n");
  write("my $drivers/it/more.mk", "KBUILD_CFLAGS += -D MORE=1 -O2 -mno-such-option\n");
  write("my $drivers/it/Makefile", "$(error Kbuild comes first)\n");
  write("my $drivers/it/Kbuild", R"make(
include more.mk
include $(srctree)/absent.mk
ifneq ($(KERNELRELEASE),)
obj-$(CONFIG_IT) += my-it.o
my-it-objs := one.o
my-it-y += part/two.o
endif
top := $(shell touch litter; cd $(src)/.. && pwd)
ccflags-y += -I$(top)/include -I$(UNSET) -DAFTER_BARE -I/no/such -DTEXT='"a $(WORD)"' -DBOTH
EXTRA_CFLAGS := -include $(M)/first.h
CFLAGS_one.o := -DONLY_ONE -UBOTH
%:
	touch $(src)/remade
)make");
  write("my $drivers/it/one.c", R"(#include <shared.h>
#if !SHARED || !FORCED || !MORE || !AFTER_BARE || !ONLY_ONE || BOTH
#error flags
#endif
#pragma message(KBUILD_MODNAME ": " TEXT)
int two(void);
static int start(void) { return two(); }
module_init(start);
)");
  write("my $drivers/it/part/two.c",
        "#if ONLY_ONE || !BOTH\n#error flags\n#endif\nint two(void) { return 0; }\n");
  const std::string before = sh("find my*").out;
  const Ran built = sh("fabscope driver build my*/it CONFIG_IT=m 'WORD=$(error no)' -o it.so");
  EXPECT_THAT(built, Exits(0));
  EXPECT_THAT(built.err,
              AllOf(HasSubstr("my_it: a $(error no)"), HasSubstr("-I /no/such is left out"),
                    HasSubstr("$(srctree)/absent.mk is included, but is not there")));
  EXPECT_EQ(sh("find my*").out, before);
  EXPECT_THAT(sh("fabscope driver build my*/it -o no.so").err, HasSubstr("CONFIG_NAME=m"));
}

TEST_F(Folder, OneThatCannotBeBuiltIsRefusedWithTheReason) {
  for (const auto& [makefile, words, reason] : std::initializer_list<std::array<const char*, 3>>{
           {"", "", "no Kbuild or Makefile"},
           {"obj-m := reported.o\nifdef X\n", "", "missing 'endif'"},
           {"$(error set NVIDIA_DIR)\n", "", "set NVIDIA_DIR"},
           {"obj-m := absent.o\n", "", "absent.c"},
           {"obj-m := reported.o\nccflags-y := -DX=`id`\n", "", "a command or an open quote"},
           {"obj-m := reported.o other.o\n", "", "reported, other; choose one with --only"},
           {"obj-m := reported.o other.o\n", "--only third", "obj-m has reported, other"}}) {
    if (*makefile != '\0') write("src/Makefile", makefile);
    const Ran ran = sh(fmt::format("fabscope driver build src {} -o it.so", words));
    EXPECT_THAT(ran, Exits(2)) << makefile;
    EXPECT_THAT(ran.err, HasSubstr(reason));
  }
  for (const char* command :
       {"build src --only reported -o src/Makefile", "build src --only reported -o src/reported.c",
        "check src --sarif src/Makefile", "check src --junit src/reported.c"})
    EXPECT_THAT(sh(fmt::format("fabscope driver {} --force", command)).err,
                HasSubstr("this is an input"));
  EXPECT_THAT(sh("fabscope driver check src/reported.c").err, HasSubstr("no such folder"));
}

TEST_F(Folder, ACheckNeedsNoScenarioAndCanBeGoneOnFrom) {
  write("src/Makefile", "obj-m := reported.o\n");
  const std::string search = "fabscope driver check src --dir out --seed 1 --stop-at-first ";
  const Ran broken = sh(search + "-D WARNS");
  EXPECT_THAT(broken, Exits(1));
  EXPECT_THAT(broken.out,
              AllOf(HasSubstr("FAILED reported"), HasSubstr("cause 1 of "),
                    HasSubstr(fmt::format("warn (reported.c:{})", line_with("WARN_ON")))));
  const Ran mended = sh(search + "--time 2");
  EXPECT_THAT(mended, Exits(0));
  EXPECT_THAT(mended.err, HasSubstr("not seen this time"));
}

TEST_F(Folder, ACheckLeavesOnlyTheFilesThatItsReportNames) {
  write("src/Kbuild", "obj-m := reported.o\nccflags-$(BROKEN) += -DWARNS\n");
  const Ran clean = check("--scenario it.fab");
  EXPECT_THAT(clean, Exits(0));
  EXPECT_THAT(clean.out, AllOf(HasSubstr("ok reported"), HasSubstr("never called: never_called")));
  EXPECT_EQ(sh("ls tmp src").out, "src:\nKbuild\nreported.c\n\ntmp:\n");
  const Ran broken = check("BROKEN=y --scenario it.fab --json");
  ASSERT_THAT(broken, Exits(1));
  EXPECT_EQ(broken.json()[0]["cause"], "driver.warn");
  must("fabscope replay tmp/*/reported/findings --module tmp/*/reported/reported.so");
}

TEST_F(Folder, EachModuleIsCheckedAndOneThatDoesNotBuildIsNotExamined) {
  must("mkdir src/sub && cp src/reported.c src/sub/warner.c");
  write("src/Kbuild",
        "obj-m := dummy.o reported.o uart.o sub/\nsubdir-ccflags-y := -DFROM_ABOVE\n");
  write("src/sub/Kbuild", "obj-m := warner.o\nccflags-y := -DWARNS\n");
  must(R"(printf '#ifndef FROM_ABOVE\n#error flags\n#endif\n' >>src/sub/warner.c)");
  write("src/dummy.c", "EXPORT_SYMBOL(nvidia_p2p_get_pages);\n");
  write("src/uart.c", "int start(void) { return no_such_call(); }\n");
  const Ran all = check("--scenario it.fab --junit it.xml --lcov it.info");
  EXPECT_THAT(all, Exits(1));
  EXPECT_THAT(
      all.out,
      AllOf(HasSubstr("ok reported"), HasSubstr("FAILED warner"), HasSubstr("INCONCLUSIVE uart"),
            HasSubstr("1 passed, 1 failed, 1 inconclusive"), Not(HasSubstr("dummy"))));
  EXPECT_THAT(all.err, AllOf(HasSubstr("no_such_call"), HasSubstr("dummy is left out")));
  EXPECT_THAT(read("it.xml"), HasSubstr("tests=\"3\" failures=\"1\" errors=\"1\""));
  EXPECT_THAT(read("it.info"),
              AllOf(HasSubstr("src/reported.c\n"), HasSubstr("src/sub/warner.c\n")));

  EXPECT_THAT(check("--scenario it.fab --only uart --only warner --write-baseline known.txt"),
              Exits(2));
  const Ran one = check("--scenario it.fab --only reported --baseline known.txt");
  EXPECT_THAT(one, Exits(0));
  EXPECT_THAT(read("known.txt"), HasSubstr("(warner.c)"));
  EXPECT_THAT(one.out, Not(HasSubstr("gone")));
}

}  // namespace
}  // namespace fabscope::test
