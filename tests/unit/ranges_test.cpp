// The containers for ranges, against plain searches of the same random ranges.

#include <gmock/gmock.h>

#include <random>

#include "core/base/range_index.h"
#include "core/base/used_ranges.h"

namespace fabscope::test {
namespace {

struct SomeRange {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool overlaps(const SomeRange& other) const {
    return start < other.start + other.size && other.start < start + size;
  }
};

SomeRange some_range(std::minstd_rand& random) {
  const std::uint64_t start = random() % 500;
  const std::uint64_t most = std::uint64_t{1} << random() % 7;
  return {start, 1 + random() % most};
}

TEST(RangeIndex, FindsAllThatOverlapAndNoneThatWasRemoved) {
  std::minstd_rand random(1);
  RangeIndex<unsigned> index;
  std::map<unsigned, SomeRange> ranges;
  for (unsigned round = 0; round < 500; ++round) {
    const SomeRange added = ranges[round] = some_range(random);
    index.add(added.start, added.size, round);
    if (const auto gone = ranges.extract(static_cast<unsigned>(random() % (round + 1))))
      index.remove(gone.mapped().start, gone.mapped().size, gone.key());
    const SomeRange asked = some_range(random);
    std::vector<unsigned> found;
    ASSERT_TRUE(index.find_near(asked.start, asked.size, found));
    std::erase_if(found, [&](unsigned item) { return !ranges.at(item).overlaps(asked); });
    std::ranges::sort(found);
    std::vector<unsigned> expected;
    for (const auto& [item, range] : ranges)
      if (range.overlaps(asked)) expected.push_back(item);
    ASSERT_EQ(found, expected);
  }
}

TEST(RangeIndex, TakesTheGreatestRangesAndKeepsToALimit) {
  RangeIndex<int> index;
  index.add(0, UINT64_MAX, 1);
  index.add(UINT64_MAX, 8, 2);
  index.add(0, 8, 3);
  std::vector<int> found;
  EXPECT_TRUE(index.find_near(UINT64_MAX - 1, 100, found, 2));
  EXPECT_THAT(found, ::testing::UnorderedElementsAre(1, 2));
  found.clear();
  EXPECT_FALSE(index.find_near(0, UINT64_MAX, found, 2));
}

TEST(UsedRanges, GivesTheLowestGapThatIsLargeEnough) {
  std::minstd_rand random(2);
  UsedRanges used;
  std::array<SomeRange, 20> ranges{};
  for (unsigned round = 0; round < 500; ++round) {
    SomeRange& range = ranges[round % ranges.size()];
    if (range.size != 0) used.remove(range.start, range.size);
    range = some_range(random);
    used.add(range.start, range.size);
    const SomeRange asked = some_range(random);
    SomeRange gap = asked;
    while (std::ranges::any_of(ranges, [&](const SomeRange& it) { return it.overlaps(gap); }))
      ++gap.start;
    ASSERT_EQ(used.first_fit(asked.start, asked.size), gap.start);
  }
}

}  // namespace
}  // namespace fabscope::test
