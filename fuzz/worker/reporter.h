#pragma once

#include <map>

#include "fuzz/explore/counts.h"
#include "fuzz/targets/target.h"

namespace fabscope::worker {

/// Tells of each run's result in the lines of worker_protocol.h.
class Reporter {
 public:
  enum class OnFailure : std::uint8_t { abort, exit, go_on };

  OnFailure on_failure = OnFailure::abort;
  Counts counts;  ///< Of all runs so far.

  void add(ByteView input, const Target::Result& result);

 private:
  struct Tally {
    std::uint64_t count = 1;
    std::uint64_t told = 1;
  };

  void add_failure(ByteView input, const Failure& failure);
  void add_unreached(std::set<std::size_t> lines);
  void add_untried(const std::set<std::string>& parts);
  void tell_progress();

  std::uint64_t run_count_ = 0;
  std::uint64_t event_count_ = 0;
  std::int64_t told_at_s_ = -1;
  std::map<std::string, Tally> tallies_;  ///< By signature.
  std::optional<std::set<std::size_t>> never_reached_;
  std::optional<std::set<std::string>> never_tried_;
  std::set<std::string> unexamined_;
};

}  // namespace fabscope::worker
