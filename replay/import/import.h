#pragma once

#include "core/scenario/registry.h"
#include "replay/files.h"
#include "replay/import/packets/packet_import.h"

namespace fabscope {

/// The files of one import, sorted by their contents.
struct ImportInputs {
  std::vector<InputStream> packets;
  std::vector<InputStream> texts;

  /// Takes whatever is no packet capture for text.
  void add(InputStream input);
};

struct ImportReport {
  std::uint64_t packet_count = 0;
  std::uint64_t skipped_count = 0;   ///< Other traffic.
  std::uint64_t excluded_count = 0;  ///< By the options.
  std::uint64_t record_count = 0;    ///< Of text.
  bool complete = true;
  /// For the verdict: what was read and passed over, and what could hide a failure.
  std::vector<std::string> examined;
  std::vector<std::string> unexamined;
  std::vector<std::string> warnings;  ///< These hide none.
  std::vector<std::string> errors;    ///< Files that gave nothing, where others did.

  /// On the import, given what the rules found in it.
  [[nodiscard]] Verdict verdict(std::span<const Finding> findings, const Registry& registry) const;
  /// Passes if every file could be read to its end.
  [[nodiscard]] Verdict reading() const;
};

/// Emits the packets in time order, then what the texts hold, and notes in `metadata` where each
/// event came from. Throws InputError if there is not one event.
ImportReport import_inputs(ImportInputs& inputs, const PacketOptions& options, EventSink& sink,
                           Metadata& metadata, Ahead ahead = Ahead::on_this_thread);

struct Imported {
  ImportReport report;
  std::vector<Finding> findings;
  Metadata metadata;
};

/// Imports, checks and records. Throws InputError, and leaves no capture, if any file gives
/// nothing.
Imported import_to_capture(ImportInputs& inputs, const PacketOptions& options,
                           const Registry& registry, const std::filesystem::path& output,
                           Overwrite overwrite);

}  // namespace fabscope
