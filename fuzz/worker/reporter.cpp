#include "fuzz/worker/reporter.h"

#include <fmt/format.h>

#include <cstdlib>
#include <ctime>

#include "core/base/text.h"
#include "fuzz/targets/worker_protocol.h"

namespace fabscope::worker {

void Reporter::add(ByteView input, const Target::Result& result) {
  ++run_count_;
  event_count_ += result.event_count;
  add_untried(result.untried);
  for (const std::string& part : result.unexamined)
    if (unexamined_.insert(part).second)
      fmt::print(stderr, "{}{}\n", unexamined_mark, printable(part));
  if (result.failure)
    add_failure(input, *result.failure);
  else
    add_unreached(result.unreached_lines);
  for (const Failure& failure : result.further_failures) add_failure(input, failure);
  // Other users of libFuzzer have its own lines.
  if (on_failure != OnFailure::abort && std::time(nullptr) != told_at_s_) tell_progress();
}

void Reporter::add_failure(ByteView input, const Failure& failure) {
  if (on_failure == OnFailure::abort) {
    fmt::print(stderr, "{}{}: {}\n", failure_mark, failure.cause, printable(failure.message));
    std::abort();
  }
  const auto [tally, is_new] = tallies_.try_emplace(failure.signature);
  if (!is_new) {
    // The worker may be stopped at any time, and the count that it has told should be near the
    // truth.
    constexpr std::uint64_t slack = 32;
    if (++tally->second.count > tally->second.told + tally->second.told / slack) tell_progress();
    return;
  }
  fmt::print(stderr, "{}{}\t{}\t{}\t{}\n", found_mark, printable(failure.signature),
             printable(failure.cause), printable(failure.message), to_hex(input));
  if (on_failure == OnFailure::go_on) return;
  tell_progress();
  std::_Exit(1);
}

void Reporter::add_unreached(std::set<std::size_t> lines) {
  if (!counts.advice().empty()) lines.insert(counter_line);
  const auto reached = [&](std::size_t line) { return !lines.contains(line); };
  if (!never_reached_)
    never_reached_ = lines;
  else if (std::erase_if(*never_reached_, reached) == 0)
    return;
  fmt::print(stderr, "{}{}\n", unreached_mark, fmt::join(*never_reached_, " "));
}

void Reporter::add_untried(const std::set<std::string>& parts) {
  const auto tried = [&](const std::string& part) { return !parts.contains(part); };
  if (!never_tried_)
    never_tried_ = parts;
  else if (std::erase_if(*never_tried_, tried) == 0)
    return;
  std::string line(untried_mark);
  for (const std::string& part : *never_tried_) line += printable(part) + '\t';
  fmt::print(stderr, "{}\n", line);
}

void Reporter::tell_progress() {
  told_at_s_ = std::time(nullptr);
  fmt::print(stderr, "{}{}\t{}\n", progress_mark, run_count_, event_count_);
  if (counts.has_begun())
    fmt::print(stderr, "{}{}\t{}\n", counts_mark, counts.transport->name,
               fmt::join(counts.numbers, "\t"));
  for (auto& [signature, tally] : tallies_)
    if (std::exchange(tally.told, tally.count) != tally.count)
      fmt::print(stderr, "{}{}\t{}\n", seen_mark, tally.count, printable(signature));
}

}  // namespace fabscope::worker
