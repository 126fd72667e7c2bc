#pragma once

#include "replay/import/packets/points/links.h"

namespace fabscope::points {

/// Whether this is one file, or they are named as tcpdump's -C or dumpcap's -b name the files of
/// one capture.
[[nodiscard]] bool are_named_as_rotated(std::span<const InputStream> inputs);

/// Makes one point of the interfaces of a file, if no two of them have a link: a tap has one for
/// each direction. Returns whether there were any.
bool join_interfaces(Survey& survey, std::span<const Link> links,
                     std::span<const InputStream> inputs);

/// Makes one point of the files of each rotated capture: those whose names differ only in numbers,
/// that follow each other on their own clock with traffic of the same hosts, and have no link.
/// Returns whether there were any.
bool join_rotated_files(Survey& survey, std::span<const Link> links);

}  // namespace fabscope::points
