#pragma once

#include "core/rules/checker.h"
#include "replay/import/packets/packet_import.h"

namespace fabscope {

/// Applies the options for packets to a capture that is already recorded. An imported packet that
/// they leave out is not judged. Other events are, since rules need them all, but `covers` tells
/// which findings were asked for.
class NarrowedCapture final : public EventSink {
 public:
  NarrowedCapture(Checker& checker, const PacketOptions& options, const Metadata& metadata,
                  Layouts layouts);

  void accept(const Event& event) override;
  [[nodiscard]] bool covers(const Finding& finding) const;

 private:
  Checker& checker_;
  const PacketOptions& options_;
  Time start_;
  bool is_import_;
  std::vector<Layout> layouts_;
  std::vector<bool> left_out_;  ///< By each event's place in the capture.
};

}  // namespace fabscope
