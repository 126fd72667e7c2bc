#pragma once

// Puts the records of several logs in one order. Dates compare across files and hosts. Otherwise
// only the lines of one host in one file are known to be in order.

#include "core/logs/log_format.h"
#include "replay/io/input_stream.h"

namespace fabscope {

/// Makes the stamps of one file's entries fit for sorting.
void complete_stamps(std::span<LogEntry> entries);

/// Syslog gives no year. Each file gets those that bring it nearest to `reference`, or else to the
/// other files. The entries are in the order of their files.
void resolve_years(std::span<LogEntry> entries, std::optional<Time> reference);

/// A zone such as CEST has no known offset, so its dates compare only with each other. Unless all
/// dates are in it, the files that have it are left without dates. Gives the first entry of each
/// with such a zone, as it was. The entries are in the order of their files.
std::vector<LogEntry> drop_incomparable_dates(std::span<LogEntry> entries, bool has_dated_packets);

/// Sorts by date. Of the errors that no stamp rules out as the first, the one that can cause the
/// others leads. Gives its place if there were several.
std::optional<std::size_t> sort_entries(std::vector<LogEntry>& entries,
                                        std::span<const InputStream> inputs);

}  // namespace fabscope
