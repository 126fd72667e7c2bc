#pragma once

// Puts the records of several logs in one order. Dates compare across files and hosts. Otherwise
// only the lines of one host in one file are known to be in order.

#include "replay/import/text/log_format.h"

namespace fabscope {

/// Makes the stamps of one file's entries fit for sorting.
void complete_stamps(std::span<LogEntry> entries);

/// Syslog gives no year. Each file gets those that bring it nearest to `reference`, or else to the
/// other files. The entries are in the order of their files.
void resolve_years(std::span<LogEntry> entries, std::optional<Time> reference);

/// Sorts by date. Of the errors that no stamp rules out as the first, the one that can cause the
/// others leads. Gives its place if there were several.
std::optional<std::size_t> sort_entries(std::vector<LogEntry>& entries,
                                        std::span<const InputStream> inputs);

}  // namespace fabscope
