// `replay --verify` on edits of the example driver: those that keep its race, those that only hide
// the way to it, and harmless ones of its fix.

#include <boost/algorithm/string/replace.hpp>

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

struct Edit {
  std::string_view name;
  std::vector<std::pair<std::string_view, std::string_view>> replacements;
};

constexpr std::string_view flag_test = "needs_put = !pin->revoked;";
constexpr std::string_view flag_set = "pin->revoked = true;";
constexpr std::string_view pin_free = "pin->table);\n  kfree(pin);";
constexpr std::string_view table_free = "nvidia_p2p_free_page_table(pin->table);";
constexpr std::string_view drop_start = "bool needs_put = true;";
constexpr std::string_view callback_start = "struct pin *pin = data;";
constexpr std::string_view counter = "static atomic64_t next_handle";

/// None of these changes whether the driver has the race.
std::vector<Edit> neutral_edits() {
  return {
      {"a comment", {{"#define GPU_PAGE_SIZE", "// More\n// lines.\n#define GPU_PAGE_SIZE"}}},
      {"a message", {{drop_start, "bool needs_put = true; pr_info(\"dropping\");"}}},
      {"other names", {{"drop_pin", "release_region"}, {"on_free", "revoke_region"}}},
      {"WRITE_ONCE", {{flag_set, "WRITE_ONCE(pin->revoked, true);"}}},
      {"barriers",
       {{flag_set, "pin->revoked = true; smp_wmb();"},
        {drop_start, "bool needs_put = true; smp_mb();"}}},
      {"statistics",
       {{counter, "static atomic_t events; static atomic64_t next_handle"},
        {callback_start, "struct pin *pin = data; atomic_inc(&events);"},
        {drop_start, "bool needs_put = true; atomic_inc(&events);"}}},
      {"another allocation", {{"pin = kzalloc(", "kfree(kmalloc(8, GFP_KERNEL)); pin = kzalloc("}}},
      {"a global lock",
       {{counter, "static DEFINE_SPINLOCK(global); static atomic64_t next_handle"},
        {pin_free, "pin->table); spin_lock(&global); spin_unlock(&global); kfree(pin);"}}},
      {"a long way to the free",
       {{pin_free, "pin->table); for (int n = 0; n < 60; ++n) smp_mb(); kfree(pin);"}}},
      {"a long way into the callback",
       {{callback_start, "struct pin *pin = data; for (int n = 0; n < 60; ++n) smp_mb();"}}},
      {"a sleep before the free", {{pin_free, "pin->table); msleep(1000); kfree(pin);"}}},
      {"a larger structure", {{"bool revoked;", "char name[200]; bool revoked;"}}},
  };
}

/// What someone might try who has not understood the race.
std::vector<Edit> failed_fixes() {
  return {
      {"READ_ONCE", {{flag_test, "needs_put = !READ_ONCE(pin->revoked);"}}},
      {"acquire and release",
       {{flag_test, "needs_put = !smp_load_acquire(&pin->revoked);"},
        {flag_set, "smp_store_release(&pin->revoked, true);"}}},
      {"an atomic flag",
       {{"bool revoked;", "bool revoked; atomic_t gone;"},
        {flag_set, "pin->revoked = true; atomic_set(&pin->gone, 1);"},
        {flag_test, "needs_put = !atomic_read(&pin->gone);"}}},
      {"a second test",
       {{"if (needs_put) nvidia", "if (needs_put && !READ_ONCE(pin->revoked)) nvidia"}}},
      {"the lock once more",
       {{pin_free, "pin->table); mutex_lock(&pin->lock); mutex_unlock(&pin->lock); kfree(pin);"}}},
      {"a long busy wait",
       {{pin_free, "pin->table); for (int n = 0; n < 700; ++n) smp_mb(); kfree(pin);"}}},
      {"a free from delayed work",
       {{"bool revoked;", "bool revoked; struct delayed_work later;"},
        {"static void drop_pin",
         "static void reap(struct work_struct *work) { kfree(container_of(to_delayed_work(work), "
         "struct pin, later)); }\nstatic void drop_pin"},
        {pin_free,
         "pin->table); INIT_DELAYED_WORK(&pin->later, reap); schedule_delayed_work(&pin->later, "
         "HZ); flush_delayed_work(&pin->later);"}}},
      {"a yield", {{pin_free, "pin->table); cond_resched(); kfree(pin);"}}},
      {"a delay", {{pin_free, "pin->table); udelay(100); kfree(pin);"}}},
      {"a grace period", {{pin_free, "pin->table); synchronize_rcu(); kfree(pin);"}}},
      {"a test of the table",
       {{table_free, "if (pin->table) nvidia_p2p_free_page_table(pin->table);"}}},
      {"the flag set first",
       {{flag_set, ""},
        {callback_start, "struct pin *pin = data; WRITE_ONCE(pin->revoked, true);"}}},
      {"a second flag, set too early",
       {{"bool revoked;", "bool revoked, done;"},
        {table_free, "WRITE_ONCE(pin->done, true); nvidia_p2p_free_page_table(pin->table);"},
        {flag_test, "needs_put = !READ_ONCE(pin->done);"}}},
      {"a leak in place of the free", {{pin_free, "pin->table); if (needs_put) kfree(pin);"}}},
  };
}

class Verify : public Shell {
 protected:
  void SetUp() override {
    if (sh("command -v fabscope-worker").status != 0)
      GTEST_SKIP() << "the worker is not built; './dev build' makes it";
    const char* seed = std::getenv("FABSCOPE_VERIFY_SEED");
    must("fabscope driver examples . && fabscope driver build pinner.c -o racy.so");
    record("pinner.fab", fmt::format("--seed {}", seed == nullptr ? "1" : seed));
  }

  void record(std::string_view scenario, std::string_view options = "") const {
    ASSERT_THAT(
        sh(fmt::format("fabscope run {} --module racy.so --explore 1000 -o race.fabcap --force {}",
                       scenario, options)),
        Exits(1));
  }

  [[nodiscard]] Ran verify_after(const Edit& edit, std::string_view flags = "") const {
    std::string source = read("pinner.c");
    for (const auto& [from, to] : edit.replacements) {
      EXPECT_THAT(source, HasSubstr(std::string(from))) << edit.name;
      boost::replace_all(source, from, to);
    }
    write("edited.c", source);
    must(fmt::format("fabscope driver build edited.c {} -o edited.so --force", flags));
    return sh("fabscope replay race.fabcap --verify --module edited.so");
  }
};

TEST_F(Verify, FailsAfterEditsBesideTheRace) {
  for (const Edit& edit : neutral_edits()) {
    const Ran ran = verify_after(edit);
    EXPECT_THAT(ran, Exits(1)) << edit.name;
    EXPECT_THAT(ran.out, HasSubstr("memory.use-after-free")) << edit.name;
  }
}

TEST_F(Verify, FailsAfterFixesThatAreNone) {
  for (const Edit& edit : failed_fixes()) EXPECT_THAT(verify_after(edit), Exits(1)) << edit.name;
}

TEST_F(Verify, PassesAfterHarmlessEditsOfTheFix) {
  for (const Edit& edit : neutral_edits()) {
    const Ran ran = verify_after(edit, "-D MENDED");
    EXPECT_THAT(ran, Exits(0)) << edit.name;
    EXPECT_THAT(ran.out, HasSubstr("verified in 2001 schedules")) << edit.name;
  }
}

TEST_F(Verify, GivesNoAnswerIfTheRunNoLongerGetsThere) {
  const std::vector<Edit> edits{
      {"app's driver.ioctl file pin is now refused with -ENOTTY",
       {{"  __u64 handle;  // Out.", "  __u64 handle, flags;  // Out."}}},
      {"app's driver.ioctl file pin is now refused with -EINVAL",
       {{"request.size == 0", "request.size < SZ_1M"}}},
      {"app's driver.ioctl file unpin is now refused with -ENOTTY",
       {{"_IOW('P', 2", "_IOW('P', 3"}}},
      {"app's driver.ioctl file unpin is now refused with -EBUSY",
       {{"if (command == PINNER_UNPIN) return",
         "if (command == PINNER_UNPIN) return -EBUSY; if (!command) return"}}},
      {"(driver.unsupported)", {{drop_start, "bool needs_put = true; vfree(vmalloc(SZ_1G / 2));"}}},
      {"the callback free_callback never runs",
       {{"get_pages(0, 0, request.address, request.size, &pin->table, on_free, pin)",
         "get_pages_persistent(request.address, request.size, &pin->table, 0)"},
        {"put_pages(0, 0, pin->request.address, pin->table)",
         "put_pages_persistent(pin->request.address, pin->table, 0)"}}}};
  for (const Edit& edit : edits) {
    const Ran ran = verify_after(edit, "-D MENDED");
    EXPECT_THAT(ran, Exits(2)) << edit.name;
    EXPECT_THAT(ran.out, HasSubstr(std::string(edit.name)));
  }
}

TEST_F(Verify, FindsAnErrorPathThatAnEditHasMoved) {
  std::string source = read("pinner.c");
  const std::string_view allocation = "  pin->request = request;";
  write("pinner.c",
        source.replace(
            source.find(allocation), 0,
            "  void *more = kmalloc(8, GFP_KERNEL); if (!more) return -ENOMEM; kfree(more);\n"));
  std::string scenario = read("pinner.fab");
  write("failing.fab", scenario.erase(scenario.find("thread freer")) +
                           "fault fail_alloc nth=3 where transport == driver\n");
  must("fabscope driver build pinner.c -o racy.so --force");
  record("failing.fab");
  const std::string_view check = "if (!more) return -ENOMEM;";
  const std::pair<std::string_view, std::string_view> earlier{
      "pin = kzalloc(",
      "for (int n = 0; n < 40; ++n) kfree(kmalloc(8, GFP_KERNEL)); pin = kzalloc("};
  for (const Edit& edit : std::vector<Edit>{
           {"moved", {earlier}},
           {"retried",
            {{check, "if (!more) more = kmalloc(8, GFP_KERNEL); if (!more) return -ENOMEM;"}}},
           {"freed twice",
            {earlier, {check, "if (!more) { kfree(pin); kfree(pin); return -ENOMEM; }"}}}}) {
    const Ran ran = verify_after(edit);
    EXPECT_THAT(ran, Exits(1)) << edit.name;
    EXPECT_THAT(ran.out, HasSubstr(" nth=")) << edit.name;
  }
  EXPECT_THAT(
      verify_after({"fixed", {earlier, {check, "if (!more) { kfree(pin); return -ENOMEM; }"}}}),
      Exits(0));
}

TEST_F(Verify, AnOptionalCallbackThatCameOfALeakNeedNotRunAgain) {
  const std::string fixed = read("pinner.c");
  std::string source = fixed;
  const std::string_view drop = "  drop_pin(pin);\n  return 0;";
  write("pinner.c", source.replace(source.find(drop), drop.size(), "  return 0;"));
  std::string scenario = read("pinner.fab");
  scenario.insert(scenario.find("\nprocess"), " callbacks=optional");
  write("leak.fab", scenario.erase(scenario.find("thread freer")));
  must("fabscope driver build pinner.c -o racy.so --force");
  record("leak.fab");
  EXPECT_THAT(sh("fabscope minimize race.fabcap --module racy.so -o least.fabcap").out,
              HasSubstr("callbacks=optional"));
  write("pinner.c", fixed);
  EXPECT_THAT(verify_after({"fixed"}, "-D MENDED"), Exits(0));
}

}  // namespace
}  // namespace fabscope::test
