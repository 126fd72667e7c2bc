// Shards, their merge, and what is handed to Slurm. tests/slurm.sh uses a real one.

#include "fuzz/campaign/reader.h"
#include "tests/campaign/fuzzing_shell.h"

namespace fabscope::test {
namespace {

class Shards : public Fuzzing {
 protected:
  /// All that a user can see of a folder.
  [[nodiscard]] std::string contents_of(const std::string& folder) const {
    return sh("cd " + folder +
              "; fabscope fuzz report . --json; find corpus findings -type f | sort | xargs cksum")
        .out;
  }
};

TEST_F(Shards, WriteOnlyTheirOwnFilesAndMergeInAnyOrder) {
  const std::string shard = std::string(fuzz_defect) + "--dir all --time 300 --stop-at-first ";
  must(shard + "--shard 1/4 & " + shard + "--shard 2/4; wait");
  // The third is killed with a finding that only its log has, and the fourth never starts.
  must(shard + "--shard 3/4 & until ls all/shards/3*/logs/*.log; do :; done 2>&1; kill -STOP $!;" +
       until("grep -qs 'FABSCOPE FOUND' all/shards/3*/logs/*") + "kill -9 $!; wait");
  EXPECT_EQ(sh("ls all all/shards").out, "all:\nshards\n\nall/shards:\n1-of-4\n2-of-4\n3-of-4\n");
  EXPECT_THAT(sh("fabscope fuzz report all").err, HasSubstr("latest work of 3 shards"));
  const std::string list_shards = "find all/shards -type f | sort | xargs cksum";
  const std::string before = sh(list_shards).out;

  const Ran merged = sh("fabscope fuzz merge all");
  EXPECT_THAT(merged, Exits(2));
  EXPECT_THAT(merged.err, HasSubstr("only 3 of 4 shards"));
  const std::vector<CampaignFinding> findings = CampaignReader(path("all")).findings();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].sightings.at("mlx5"), 3U);
  EXPECT_THAT(sh("fabscope replay all/findings"), Exits(0));
  EXPECT_EQ(sh("fabscope fuzz report all").err, "");

  const std::string expected = contents_of("all");
  EXPECT_THAT(sh("fabscope fuzz merge all").out, HasSubstr("0 new inputs"));
  EXPECT_EQ(contents_of("all"), expected);
  must("for i in 3 2 1 3; do fabscope fuzz merge back all/shards/$i-of-4 || exit; done");
  EXPECT_EQ(contents_of("back"), expected);
  EXPECT_EQ(sh(list_shards).out, before);

  write("all/shards/1-of-4/campaign.db", "what a full disk might leave");
  const Ran damaged = sh("fabscope fuzz merge --dir rest all/shards/*");
  EXPECT_THAT(damaged, Exits(2));
  EXPECT_THAT(damaged.err, HasSubstr("only its files are merged"));
  EXPECT_EQ(sh("ls rest/corpus/*").out, sh("ls all/corpus/*").out);
}

TEST_F(Shards, GoToSlurmAsAnArrayWithAMergeAfterIt) {
  write("sbatch", "#!/bin/sh\necho \"$@\" >>calls\necho \"4$(wc -l <calls);cluster\"\n");
  const Ran ran = sh(R"(chmod +x sbatch; PATH=$PWD:$PATH fabscope fuzz scif-ring --dir "it's 5%" )"
                     "--time 1 --slurm 2 --junit r.xml --json -- --partition=short -A lab");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_EQ(ran.json().at(0)["merge_job"], "42");
  EXPECT_THAT(read("calls"), HasSubstr("5%%/slurm/shard-%A-%a.out"));
  EXPECT_THAT(read("calls"), HasSubstr("--partition=short -A lab --array=1-2 "));
  EXPECT_THAT(read("calls"), HasSubstr("--partition=short -A lab --dependency=afterany:41 "));
  const Ran jobs = sh("SLURM_ARRAY_TASK_ID=2 sh it*/slurm/shard.sh && sh it*/slurm/merge.sh");
  EXPECT_THAT(jobs, Exits(2));
  EXPECT_THAT(jobs.err, HasSubstr("only 1 of 2 shards"));
  EXPECT_THAT(jobs.out, HasSubstr("merged 1 folder"));
  EXPECT_THAT(read("r.xml"), HasSubstr("name=\"scif-ring\""));

  write("sbatch", "#!/bin/sh\necho 'sbatch: error: invalid partition' >&2; exit 1\n");
  const Ran refused = sh("PATH=$PWD:$PATH fabscope fuzz scif-ring --dir out --slurm 2");
  EXPECT_THAT(refused, Exits(2));
  EXPECT_THAT(refused.err, HasSubstr("invalid partition"));
}

}  // namespace
}  // namespace fabscope::test
