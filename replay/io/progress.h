#pragma once

#include <functional>
#include <string>

#include "core/base/immovable.h"

namespace fabscope {

/// While it lives, it hears how far the long work on its thread has come.
class ProgressListener : public Immovable {
 public:
  ProgressListener();
  ~ProgressListener() override;

  /// It calls `describe` only if it shows the result.
  virtual void hear(const std::function<std::string()>& describe) = 0;

 private:
  ProgressListener* outer_;
};

/// For every few milliseconds of work. Without a listener it costs next to nothing.
void report_progress(const std::function<std::string()>& describe);

/// "Reading a.pcap: 43%".
[[nodiscard]] std::string reading_text(const std::string& name, std::uint64_t done,
                                       std::uint64_t total);

}  // namespace fabscope
