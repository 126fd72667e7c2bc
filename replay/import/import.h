#pragma once

#include "core/scenario/registry.h"
#include "replay/files.h"
#include "replay/store/metadata.h"

namespace fabscope {

struct ImportReport {
  std::uint64_t packet_count = 0;
  std::uint64_t skipped_count = 0;  ///< Other traffic.
  std::vector<std::string> warnings;
};

/// Emits the events of packet captures, taken in the order of their first packets, and notes their
/// names and start in `metadata`. Throws InputError if a file cannot be used or none has a packet
/// that Fabscope knows.
ImportReport import_packets(std::span<const std::filesystem::path> files, EventSink& sink,
                            Metadata& metadata);

struct Imported {
  ImportReport report;
  std::vector<Finding> findings;
  Metadata metadata;
};

/// Imports, checks and records.
Imported import_to_capture(std::span<const std::filesystem::path> files, const Registry& registry,
                           const std::filesystem::path& output, Overwrite overwrite);

}  // namespace fabscope
