#pragma once

#include "core/rules/checker.h"
#include "replay/import/packets/connection_choice.h"
#include "replay/import/packets/packet_import.h"

namespace fabscope {

/// Applies the options for packets to a capture that is already recorded. An imported packet that
/// they leave out is not judged. Other events are, since rules need them all, but `covers` tells
/// which findings were asked for.
class NarrowedCapture final : public EventSink {
 public:
  /// For a filter or `lossless` it reads the capture through once. Throws InputError.
  NarrowedCapture(Checker& checker, const PacketOptions& options,
                  const std::filesystem::path& capture, Layouts layouts);

  void accept(const Event& event) override;
  [[nodiscard]] bool covers(const Finding& finding) const;
  /// For the verdict, once all events are accepted: that the options match nothing, or that the
  /// capture contradicts `lossless`. The sentences start with `name`.
  [[nodiscard]] std::vector<std::string> unexamined(std::string_view name) const;

 private:
  [[nodiscard]] bool is_in_period(const Event& event) const {
    return options_.covers(start_ + event.time);
  }
  bool wants(const Event& event);

  Checker& checker_;
  const PacketOptions& options_;
  Time start_{};
  bool is_import_ = false;
  bool dropped_packets_ = false;
  ConnectionChoice choice_;
  // By each event's place in the capture.
  std::vector<bool> wanted_;
  std::vector<bool> in_period_;
  bool has_imported_packet_ = false;
  bool matched_packet_ = false;
  bool matched_other_ = false;
};

}  // namespace fabscope
