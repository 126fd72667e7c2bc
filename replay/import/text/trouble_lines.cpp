#include "replay/import/text/trouble_lines.h"

#include <fmt/core.h>

#include <algorithm>

namespace fabscope {
namespace {

// Each is in lower case, and counts at the start of a word.
constexpr auto trouble_words = std::to_array<std::string_view>(
    {"error", "err cqe", "fail", "fatal", "fault", "timed out", "timeout", "exceeded", "abort",
     "compromised", "not responding", "unable to", "cannot", "could not", "nccl warn", "xid",
     "synd", "violation", "non-zero status"});
constexpr auto fabric_words = std::to_array<std::string_view>(
    {"mlx4",       "mlx5",      "infiniband", "rdma",    "roce",   "ib_",     "ibv_",
     "ib0",        "bnxt_re",   "irdma",      "hfi1",    "rxe",    "nccl",    "net/ib",
     "ucx",        "libfabric", "fi_cq",      "ofi",     "lnet",   "o2ib",    "openib",
     "usnic",      "scif",      "nvidia_p2p", "peermem", "gdrdrv", "nvshmem", "nvrm",
     "dmar",       "amd-vi",    "pcie bus",   "aer:",    "cqe",    "wr_id",   "qp ",
     "completion", "nvme_rdma"});
/// What libraries print in good times too, and PyTorch's words around an error that it repeats.
constexpr auto harmless_words = std::to_array<std::string_view>(
    {"nccl info", "verification failed", "timeout=", "timeout set"});
/// These follow a record, and say nothing that it does not.
constexpr auto sequel_words = std::to_array<std::string_view>(
    {"wqe[", "err cqe on", "nccl error", "ncclremoteerror", "processgroupnccl"});

// These count as they are written.
constexpr auto kernel_crash_words =
    std::to_array<std::string_view>({"Kernel panic", "BUG:", "kernel BUG",
                                     "Oops:", "general protection fault", "blocked for more than"});
constexpr auto program_crash_words = std::to_array<std::string_view>(
    {"ERROR", "FATAL", "Error:", "error:", "Failure:", "Traceback (most", "Segmentation fault",
     "segfault at"});

bool has_word(std::string_view text, std::span<const std::string_view> words,
              Scanner::Accept joins) {
  return std::ranges::any_of(words, [&](std::string_view word) {
    for (std::size_t at = text.find(word); at != std::string_view::npos;
         at = text.find(word, at + 1))
      if (at == 0 || !joins(text[at - 1])) return true;
    return false;
  });
}

/// "btl_usnic" is about usNIC, whereas the counter "rx_errors" is no error.
constexpr bool is_letter_or_digit(char it) { return is_word_part(it) && it != '_'; }

/// Every port is down at first.
bool is_link_loss(std::string_view lower, const Stamp& stamp) {
  constexpr std::chrono::minutes boot_time{5};
  return lower.contains("link down") && stamp.uptime.value_or(boot_time) >= boot_time;
}

}  // namespace

void TroubleLines::Tally::add(const LogLine& line) {
  constexpr std::size_t max_size = 160;
  if (count++ != 0) return;
  first_line = line.number;
  first_text = line.text.substr(line.text.find_first_not_of(' '), max_size);
}

void TroubleLines::see(const LogLine& line, const LogIndex& index) {
  const LogEntry* latest = index.latest_in_file();
  if (index.has_consumed(line.offset)) {
    if (latest == nullptr || std::exchange(latest_line_, 0) != latest->line) return;
    of_fabric_.take_back();
    of_any_.take_back();
    return;
  }
  lower_.resize(line.text.size());
  std::ranges::transform(line.text, lower_.begin(), [](char it) {
    return it >= 'A' && it <= 'Z' ? static_cast<char>(it - 'A' + 'a') : it;
  });
  const bool is_of_fabric =
      (has_word(lower_, trouble_words, is_word_part) || is_link_loss(lower_, line.prefix.stamp)) &&
      has_word(lower_, fabric_words, is_letter_or_digit) &&
      !has_word(lower_, harmless_words, is_letter_or_digit) &&
      (latest == nullptr || !has_word(lower_, sequel_words, is_letter_or_digit));
  if (is_of_fabric || has_word(line.text, kernel_crash_words, is_word_part)) {
    of_fabric_.add(line);
    of_any_.add(line);
    latest_line_ = line.number;
  } else if (latest == nullptr && !lower_.contains("acpi") &&
             has_word(line.text, program_crash_words, is_word_part)) {
    // Many machines log errors of their ACPI tables at each boot.
    of_any_.add(line);
  }
}

std::string TroubleLines::describe(bool has_records) const {
  const Tally& tally = has_records || of_fabric_.count != 0 ? of_fabric_ : of_any_;
  if (tally.count == 0) return {};
  return fmt::format(
      "line {} seems to report a failure, but is not understood{}: {}", tally.first_line,
      tally.count == 1 ? "" : fmt::format(" (and {} more)", tally.count - 1), tally.first_text);
}

}  // namespace fabscope
