#pragma once

#include <filesystem>

#include "app/host/wire/conform/peer.h"
#include "replay/io/output_file.h"

namespace fabscope::conform {

enum class Result : std::uint8_t { pass, fail, not_supported, no_answer };
inline constexpr std::array<std::string_view, 4> result_names{"pass", "fail", "not supported",
                                                              "no answer"};

struct Attempt {
  Trial trial;
  Result result = Result::pass;
  std::string detail;  ///< Why it is no pass.
  std::vector<TimedFrame> frames;

  /// As pcapng, with the detail as a comment on the last frame. Throws InputError.
  void save(const std::filesystem::path& path, Overwrite overwrite) const;
};

/// Runs trials against one stack, each on a connection of its own where that can be had.
class Tester {
 public:
  Tester(outside::Wire& wire, const Station& own, const Station& other, Settings settings)
      : link_(wire, own, other), peer_(link_, std::move(settings)) {}

  enum class IdleFaults : bool { void_a_pass, do_not_matter };

  /// Throws InputError if the stack has never been reached.
  [[nodiscard]] Attempt attempt(const Trial& trial,
                                IdleFaults idle_faults = IdleFaults::void_a_pass);
  [[nodiscard]] const Settings& settings() const { return peer_.settings; }

 private:
  void carry_out(const Trial& trial, PendingFaults& faults);

  Link link_;
  Peer peer_;
  bool has_connected_ = false;
  bool may_be_busy_ = false;            ///< With what is left of a trial that ended early.
  std::optional<std::string> closure_;  ///< Why nothing more can be tried.
};

}  // namespace fabscope::conform
