#pragma once

// Each command prints its results, and throws InputError for bad usage or unusable input.

#include "app/window_request.h"
#include "fuzz/campaign/campaign.h"

namespace fabscope::cli {

enum class Exit : std::uint8_t { clean = 0, failed = 1, bad_input = 2, own_fault = 3 };

struct Context {
  const Registry* registry = nullptr;
  /// Null in a build without the window.
  void (*open_window)(const Registry&, const WindowRequest&) = nullptr;
  bool json = false;
  bool force = false;

  [[nodiscard]] Overwrite overwrite() const { return force ? Overwrite::allow : Overwrite::refuse; }
};

/// The flags that vary a scenario.
struct ScenarioOptions {
  std::uint64_t seed = 1;
  std::vector<std::string> settings;
  std::vector<std::string> defects;

  /// Puts them in the recipe.
  void apply(Recipe& recipe) const;
};

struct RunOptions {
  std::vector<std::string> scenarios;
  std::string output;
  std::string junit;
  ScenarioOptions variation;
  std::uint64_t explore = 1;
  std::string schedule;  ///< Empty for random in one run, and each strategy in turn in a search.
};

struct ReplayOptions {
  std::vector<std::string> paths;
  bool verify = false;
  bool update = false;
  std::string junit;
};

Exit run_command(const Context& context, const RunOptions& options);
Exit replay_command(const Context& context, const ReplayOptions& options);
Exit check_command(const Context& context, std::span<const std::string> files,
                   std::span<const std::string> fail_on);
Exit info_command(const Context& context, const std::string& file);
Exit events_command(const Context& context, const std::string& file, const std::string& filter);
/// Without `at`, the state after the last event.
Exit state_command(const Context& context, const std::string& file,
                   std::optional<std::uint64_t> at);
Exit import_command(const Context& context, std::span<const std::string> files,
                    const std::string& output);
/// An empty `flavour` is the kind's default.
Exit decode_command(const Context& context, const std::string& kind, const std::string& flavour,
                    std::span<const std::string> hex);
Exit list_command(const Context& context, const std::string& what);
Exit explain_command(const Context& context, const std::string& name);
Exit fuzz_command(const Context& context, const CampaignOptions& options);
Exit open_command(const Context& context, WindowRequest request, const ScenarioOptions& variation);

}  // namespace fabscope::cli
