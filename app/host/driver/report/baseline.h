#pragma once

// The findings that a user has accepted: a text file with a line for each.

#include <set>

#include "app/host/driver/report/module_source.h"
#include "core/scenario/registry.h"
#include "replay/run/symptom.h"

namespace fabscope::driver {

/// A finding as a baseline has it: its rule and, of each site, the function, the file and the
/// text. So it stays the same when lines move.
struct BaselineEntry {
  std::string text;

  /// Nothing for one that only says that the search fell short.
  static std::optional<BaselineEntry> of(const Symptom& finding, const ModuleSource& source);

  /// Whether it names a file of that module.
  [[nodiscard]] bool is_about(const ModuleSource& source) const;
  /// What counts of the text: not spacing, nor what editors encode in different ways.
  [[nodiscard]] std::string key() const;
};

class Baseline {
 public:
  struct Line {
    std::size_t number = 0;
    BaselineEntry entry;
  };

  /// One that accepts nothing.
  Baseline();
  /// Throws InputError, naming the line.
  Baseline(const std::filesystem::path& path, const Registry& registry);

  [[nodiscard]] bool accepts(const BaselineEntry& entry) const {
    return keys_.contains(entry.key());
  }
  /// Its entries that are not among `seen`.
  [[nodiscard]] std::vector<Line> others_than(std::span<const BaselineEntry> seen) const;
  /// Its text with `seen` added and `gone` removed. Other lines stay, in their order.
  [[nodiscard]] std::string updated(std::span<const BaselineEntry> seen,
                                    std::span<const Line> gone) const;

 private:
  std::vector<std::string> lines_;
  std::vector<Line> entries_;
  std::set<std::string> keys_;
  std::string_view line_end_ = "\n";
};

}  // namespace fabscope::driver
