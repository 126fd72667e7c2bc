#pragma once

#include <ostream>

#include "replay/import/trace_file.h"

namespace fabscope {

enum class ExportFormat : std::uint8_t { pcapng, perfetto, csv, html };

inline constexpr std::array<std::string_view, 4> export_format_names{"pcapng", "perfetto", "csv",
                                                                     "html"};

/// The one that the file's extension stands for, if any.
[[nodiscard]] std::optional<ExportFormat> export_format_for(const std::filesystem::path& file);

/// Which events to write: those that meet all of this. The ends are included.
struct Selection {
  Filter filter;
  Seq first = Seq::none;
  Seq last{UINT64_MAX};
  Time from = Time::min();
  Time to = Time::max();

  [[nodiscard]] bool has(const Event& event, const State& state, Layouts layouts) const;
  /// In words. Empty if it sets no limit.
  [[nodiscard]] std::string text() const;
};

struct ExportOptions {
  ExportFormat format = ExportFormat::csv;
  Selection selection;
  std::string tap;  ///< For pcapng: where to capture a simulated run's packets.
};

/// Of the trace's time 0, since 1970, if it was imported from something that tells.
[[nodiscard]] std::optional<Time> start_time(const Metadata& metadata);

/// Returns the number of events written. Throws InputError if none is selected.
std::uint64_t export_trace(StoredTrace& trace, const Registry& registry,
                           const ExportOptions& options, std::ostream& out);

}  // namespace fabscope
