#pragma once

// The two files that name each host's devices. A missing file reads as an empty one.
//
//   mca-btl-pcie-local-resources.cfg    hostA:0 /dev/axon0
//   mca-btl-pcie-remote-resources.cfg   hostA:/dev/axon0 hostB:/dev/axon1

#include "core/trace/layout.h"

namespace fabscope::btl {

inline constexpr std::string_view local_file_layout = "btl-local-cfg";
inline constexpr std::string_view remote_file_layout = "btl-remote-cfg";

struct Lookup {
  enum class Outcome : std::uint8_t {
    found,
    not_found,
    cut_short,    ///< Not found, because a record starts with the wrong kind of token.
    syntax_error  ///< A record's second token is wrong or missing.
  };
  static constexpr FixedText outcome_words = "found not_found cut_short syntax_error";

  Outcome outcome = Outcome::not_found;
  std::size_t line = 0;  ///< Where the scan ended.
  std::string device;

  [[nodiscard]] bool found() const { return outcome == Outcome::found; }
};

/// The device of the module on that CPU.
[[nodiscard]] Lookup find_local_device(std::string_view file, std::string_view host, unsigned cpu);

/// The device of `host` that is wired to that device of `peer`.
[[nodiscard]] Lookup find_matching_device(std::string_view file, std::string_view host,
                                          std::string_view peer, std::string_view peer_device);

std::vector<Layout> config_layouts();

/// For fuzzing: what is wrong, if the text and a tidy copy of its tokens answer differently.
[[nodiscard]] std::optional<std::string> check_config_lookups(ByteView input);

}  // namespace fabscope::btl
