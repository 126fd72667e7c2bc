#pragma once

#include "replay/store/capture_reader.h"
#include "replay/store/digest.h"

namespace fabscope::test {

/// The digest of a capture's events up to the end of each batch, to tell a true prefix.
inline std::map<std::uint64_t, std::string> digests_of(CaptureReader& capture) {
  EventDigest digest;
  std::map<std::uint64_t, std::string> digests{{0, digest.text()}};
  while (const auto batch = capture.batch_in_turn(Seq{digest.event_count() + 1})) {
    for (const Event& event : batch->events()) digest.add(event);
    digests[digest.event_count()] = digest.text();
  }
  return digests;
}

}  // namespace fabscope::test
