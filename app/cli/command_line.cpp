#include "app/cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "app/cli/output.h"
#include "core/trace/text.h"

namespace fabscope::cli {
namespace {

/// CLI11 would wrap a negative or overlong number into an unsigned one.
CLI::Validator whole_number(std::uint64_t min, std::uint64_t max) {
  return {[=](std::string& text) {
            const auto value = text.starts_with('-') ? std::nullopt : parse_number(text);
            if (!value) return fmt::format("'{}' is not a whole number", text);
            if (*value < min || *value > max)
              return fmt::format("{} is not from {} to {}", text, min, max);
            text = std::to_string(*value);
            return std::string();
          },
          ""};
}

/// The only place that knows CLI11.
class CommandLine {
 public:
  explicit CommandLine(Context context) : context_(context) {
    app_.set_version_flag("--version", "fabscope " FABSCOPE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "With no command, or just a file, the window opens.\n"
        "Exit status: 0 clean, 1 findings or failures, 2 bad usage or input, 3 a fault of "
        "Fabscope's own.");
    add_open();
    add_run();
    add_replay();
    add_readers();
    add_import();
    add_fuzz();
    add_reference();
  }

  Exit run(std::vector<std::string> arguments) {
    // Most often an unset shell variable, and it would quietly turn an output off.
    for (std::size_t index = 0; index < arguments.size(); ++index)
      if (arguments[index].empty() && (index == 0 || arguments[index - 1] != "--filter"))
        throw InputError(fmt::format("argument {} is empty", index + 1));
    imply_open(arguments);
    std::ranges::reverse(arguments);
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& done) {
      app_.exit(done);
      return Exit::clean;
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      throw InputError(fmt::format("{}; see 'fabscope {}--help'", error.what(),
                                   chosen.empty() ? "" : chosen[0]->get_name() + ' '));
    }
    return actions_.at(app_.get_subcommands().at(0)->get_name())();
  }

 private:
  void imply_open(std::vector<std::string>& arguments) const {
    // Before the command is as good a place for it as after.
    if (arguments.size() > 1 && arguments[0] == "--json") std::swap(arguments[0], arguments[1]);
    const std::string first = arguments.empty() ? "--view" : arguments[0];
    if (first == "help")
      arguments = arguments.size() > 1 ? std::vector{arguments[1], std::string("-h")}
                                       : std::vector<std::string>{"-h"};
    if (actions_.contains(first) || first == "help" || first == "-h" || first == "--help" ||
        first == "--version")
      return;
    std::error_code ignored;
    if (!first.starts_with('-') && first.find_first_of("./") == std::string::npos &&
        !std::filesystem::exists(first, ignored)) {
      std::vector<std::string_view> known;
      known.reserve(actions_.size());
      for (const auto& action : actions_) known.emplace_back(action.first);
      const std::string hint = suggestion(first, known);
      throw InputError(fmt::format("unknown command '{}'{}", first,
                                   hint.empty() ? "; see 'fabscope --help'" : hint));
    }
    arguments.insert(arguments.begin(), "open");
  }

  CLI::App& add(const std::string& name, const std::string& summary, std::function<Exit()> action) {
    actions_[name] = std::move(action);
    CLI::App& command = *app_.add_subcommand(name, summary);
    if (name != "open") command.add_flag("--json", context_.json, "Print JSON Lines");
    return command;
  }

  static CLI::Option* add_number(CLI::App& command, const std::string& name, auto& value,
                                 const std::string& summary, std::uint64_t min = 0,
                                 std::uint64_t max = UINT64_MAX) {
    return command.add_option(name, value, summary)
        ->type_name("N")
        ->transform(whole_number(min, max));
  }

  static void add_repeated(CLI::App& command, const std::string& name,
                           std::vector<std::string>& values, const std::string& type,
                           const std::string& summary) {
    command.add_option(name, values, summary)->type_name(type)->allow_extra_args(false);
  }

  void add_force(CLI::App& command) {
    command.add_flag("--force", context_.force, "Replace an existing output file");
  }

  static void add_variation(CLI::App& command, ScenarioOptions& variation) {
    add_number(command, "--seed", variation.seed,
               "Chooses the schedule and random faults (default 1)");
    add_repeated(command, "--set", variation.settings, "NAME=VALUE",
                 "Set a parameter of the scenario");
    add_repeated(command, "--defect", variation.defects, "NAME", "Switch on a known bug");
  }

  void add_open() {
    CLI::App& command = add("open", "Open the window on a capture, pcap or scenario", [this] {
      window_.at = at_;
      return open_command(context_, window_, run_.variation);
    });
    command.add_option("file", window_.file, "A file, or the name of a built-in scenario");
    add_number(command, "--at", at_, "Start at this event");
    command.add_option("--view", window_.view, "rings, queues, mappings or callbacks")
        ->type_name("NAME");
    command.add_option("--filter", window_.filter, "List only the events that match")
        ->type_name("EXPR");
    command.add_option("--screenshot", window_.screenshot, "Draw the view, save it and exit")
        ->type_name("PNG");
    add_number(command, "--width", window_.width, "Of the window, in pixels", 640, 8192);
    add_number(command, "--height", window_.height, "Of the window, in pixels", 480, 8192);
    add_variation(command, run_.variation);
    add_force(command);
  }

  void add_run() {
    CLI::App& command = add("run", "Simulate scenarios, check them and record a run",
                            [this] { return run_command(context_, run_); });
    command.add_option("scenarios", run_.scenarios, "Files, or names of built-in scenarios")
        ->required();
    command
        .add_option("-o,--output", run_.output,
                    "Record the first run that fails, or else the last scenario")
        ->type_name("CAP");
    add_variation(command, run_.variation);
    add_number(command, "--explore", run_.explore,
               "Try this many schedules of each, up to the first that fails", 1);
    command
        .add_option("--schedule", run_.schedule,
                    "random or pct (default: random; a search uses both)")
        ->type_name("NAME");
    command.add_option("--junit", run_.junit, "Write a JUnit report")->type_name("XML");
    add_force(command);
  }

  void add_replay() {
    CLI::App& command = add("replay", "Execute captures again, and compare every event",
                            [this] { return replay_command(context_, replay_); });
    command.add_option("captures", replay_.paths, "Captures, or folders to search for them")
        ->required();
    CLI::Option* verify = command.add_flag(
        "--verify", replay_.verify, "With defects off, fail only on findings and expectations");
    command.add_flag("--update", replay_.update, "Record anew those that differ")->excludes(verify);
    command.add_option("--junit", replay_.junit, "Write a JUnit report")->type_name("XML");
    command.add_flag("--force", context_.force,
                     "Update despite a changed verdict; replace an existing report");
  }

  void add_readers() {
    const std::string input = "A capture, pcap or pcapng file";
    CLI::App& check = add("check", "Apply today's rules, and print the findings",
                          [this] { return check_command(context_, words_, fail_on_); });
    check.add_option("files", words_, "Captures, pcap or pcapng files")->required();
    add_repeated(check, "--fail-on", fail_on_, "SEVERITY_OR_RULE",
                 "Exit 1 on these (default: unexpected errors)");

    add("info", "Summarise a trace", [this] { return info_command(context_, word_); })
        .add_option("file", word_, input)
        ->required();

    CLI::App& events = add("events", "Print the events of a trace",
                           [this] { return events_command(context_, word_, filter_); });
    events.add_option("file", word_, input)->required();
    events.add_option("--filter", filter_, "Such as 'bth.psn == 12 && kind == message'")
        ->type_name("EXPR");

    CLI::App& state = add("state", "Print the objects as they are after an event",
                          [this] { return state_command(context_, word_, at_); });
    state.add_option("file", word_, input)->required();
    add_number(state, "--at", at_, "The event (default: the last)");
  }

  void add_import() {
    CLI::App& command = add("import", "Make a capture of pcap or pcapng files",
                            [this] { return import_command(context_, words_, word_); });
    command.add_option("files", words_, "Several are read as one, in time order")->required();
    command.add_option("-o,--output", word_, "The capture")->type_name("CAP")->required();
    add_force(command);
  }

  void add_fuzz() {
    constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
    CLI::App& command = add("fuzz", "Run a fuzzing campaign", [this] {
      campaign_.folder = word_;
      campaign_.time = std::chrono::seconds(seconds_);
      return fuzz_command(context_, campaign_);
    });
    command.add_option("targets", campaign_.targets,
                       "Targets or scenarios (default: every target)");
    command.add_option("--dir", word_, "For the corpus, logs and findings")
        ->type_name("DIR")
        ->required();
    add_number(command, "--time", seconds_, "Seconds for the whole campaign (default 60)", 1,
               year_s);
    add_number(command, "--jobs", campaign_.jobs, "Workers at a time (default 1)", 1, 4096);
    add_number(command, "--seed", campaign_.seed, "The fuzzer's seed (default: random)", 0,
               UINT32_MAX);
    add_repeated(command, "--defect", campaign_.defects, "NAME", "Switch on a known bug");
  }

  void add_reference() {
    CLI::App& decode = add("decode", "Decode one message",
                           [this] { return decode_command(context_, word_, flavour_, words_); });
    decode.add_option("kind", word_, "roce, mlx5-cqe, mlx5-wqe, or another of 'list layouts'")
        ->required();
    decode.add_option("hex", words_, "Its bytes; '-' reads them from standard input")->required();
    decode.add_option("--flavour", flavour_, "Whose form of the message, if it has several")
        ->type_name("NAME");
    add("list", "List what is built in", [this] { return list_command(context_, word_); })
        .add_option("what", word_,
                    "scenarios, operations, rules, defects, targets, layouts or fields")
        ->required();
    add("explain", "Explain a rule, an operation or a built-in scenario",
        [this] { return explain_command(context_, word_); })
        .add_option("name", word_, "As 'list' prints it")
        ->required();
  }

  Context context_;
  CLI::App app_{"Fabscope: a workbench for diagnosing and fuzzing fabric protocols", "fabscope"};
  std::map<std::string, std::function<Exit()>> actions_;
  WindowRequest window_;
  RunOptions run_;
  ReplayOptions replay_;
  CampaignOptions campaign_;
  // Only one command runs, so those with a plain argument or two share these.
  std::string word_;
  std::vector<std::string> words_;
  std::string filter_;
  std::string flavour_;
  std::vector<std::string> fail_on_;
  std::optional<std::uint64_t> at_;
  std::int64_t seconds_ = campaign_.time.count();
};

}  // namespace

int run_command_line(Context context, std::vector<std::string> arguments) {
  Exit status = Exit::bad_input;
  try {
    status = CommandLine(context).run(std::move(arguments));
    flush_results();
  } catch (const InputError& error) {
    print_error(error.what());
    status = Exit::bad_input;
  } catch (const std::filesystem::filesystem_error& error) {
    print_error(fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const std::exception& error) {
    print_error(fmt::format("internal error: {}", error.what()));
    status = Exit::own_fault;
  }
  return std::to_underlying(status);
}

}  // namespace fabscope::cli
