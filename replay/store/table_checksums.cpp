#include "replay/store/table_checksums.h"

#include <xxhash.h>

#include <algorithm>

namespace fabscope {
namespace {

constexpr auto summed_tables = std::to_array<std::string_view>({"meta", "batches", "findings"});

std::string checksum_key(std::string_view table) { return fmt::format("checksum.{}", table); }

std::uint64_t hash_of_row(std::span<const std::string> columns) {
  std::string text;
  for (const std::string_view column : columns) text.append(column).push_back('\0');
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace

void TableChecksums::add_batch(std::uint64_t first_seq, std::uint64_t event_count,
                               std::uint64_t start_ns, std::uint64_t end_ns, std::uint64_t kinds) {
  // SQLite's integers are signed.
  const auto text = [](std::uint64_t it) { return std::to_string(static_cast<std::int64_t>(it)); };
  batches_ += hash_of_row(
      std::array{text(first_seq), text(event_count), text(start_ns), text(end_ns), text(kinds)});
}

void TableChecksums::add_finding(const FindingColumns& columns) {
  findings_ += hash_of_row(columns);
}

Metadata::Rows TableChecksums::rows_for(const Metadata::Rows& meta) const {
  std::array<std::uint64_t, summed_tables.size()> sums{0, batches_, findings_};
  for (const auto& [key, value] : meta)
    if (Metadata::knows(key)) sums[0] += hash_of_row(std::array{key, value});
  Metadata::Rows rows;
  for (std::size_t index = 0; index < sums.size(); ++index)
    rows[checksum_key(summed_tables[index])] = fmt::format("{:016x}", sums[index]);
  return rows;
}

bool TableChecksums::are_in(const Metadata::Rows& meta) {
  return std::ranges::any_of(summed_tables,
                             [&](auto table) { return meta.contains(checksum_key(table)); });
}

std::string_view TableChecksums::mismatch(const Metadata::Rows& meta) const {
  const Metadata::Rows expected = rows_for(meta);
  for (const std::string_view table : summed_tables) {
    const auto stored = meta.find(checksum_key(table));
    if (stored == meta.end() || stored->second != expected.at(stored->first)) return table;
  }
  return {};
}

}  // namespace fabscope
