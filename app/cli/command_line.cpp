#include "app/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <csignal>
#include <set>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"
#include "replay/io/unfinished_file.h"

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

/// Binds one option to its variable.
struct Binder {
  CLI::App& app;
  const Option& option;

  CLI::Option* operator()(bool* value) const {
    return app.add_flag(option.name, *value, option.summary);
  }
  CLI::Option* operator()(std::string* value) const {
    return app.add_option(option.name, *value, option.summary);
  }
  CLI::Option* operator()(std::vector<std::string>* values) const {
    return app.add_option(option.name, *values, option.summary)
        ->allow_extra_args(option.is_positional());
  }
  CLI::Option* operator()(const Option::Number& number) const {
    return app.add_option_function<std::uint64_t>(option.name, number.store, option.summary)
        ->transform(whole_number(number.min, number.max));
  }
};

/// Most often an unset shell variable, and it would quietly turn an output off.
void refuse_empty(std::span<const std::string> arguments) {
  for (std::size_t index = 0; index < arguments.size(); ++index)
    if (arguments[index].empty() && (index == 0 || arguments[index - 1] != "--filter"))
      throw InputError("argument {} is empty", index + 1);
}

std::vector<std::string> files_named_by(const Option& option) {
  if (auto* const* several = std::get_if<std::vector<std::string>*>(&option.target))
    return **several;
  auto* const* one = std::get_if<std::string*>(&option.target);
  if (one == nullptr || (*one)->empty()) return {};
  return {**one};
}

void protect_inputs(const std::vector<Option>& options, std::vector<std::string> inputs) {
  namespace fs = std::filesystem;
  std::vector<std::string> outputs;
  for (const Option& option : options)
    if (option.use != Option::Use::none || option.is_positional())
      std::ranges::move(files_named_by(option),
                        std::back_inserter(option.use == Option::Use::written ? outputs : inputs));
  std::erase(outputs, "-");
  std::set<fs::path> places;
  for (const std::string& output : outputs) {
    for (const std::string& input : inputs)
      require_distinct(output, input == "-" ? "/dev/stdin" : input);
    std::error_code error;
    if (!places.insert(fs::weakly_canonical(fs::absolute(output), error)).second && !error)
      throw InputError("{}: the two outputs need a file each", output);
  }
}

}  // namespace

/// The only place that knows CLI11. It finds the command itself, and has CLI11 parse for that one
/// alone: CLI11 would take a command's name anywhere, and demand the options of its parent too.
class CommandLine {
 public:
  explicit CommandLine(const Command& root) : context_(root.context_), root_(root) {}

  Exit run(const std::vector<std::string>& arguments) {
    words_.assign(arguments.begin(), arguments.end());
    const Command& command = choose();
    const auto dashes = std::ranges::find(words_, "--");
    std::vector<std::string> verbatim;
    if (command.after_dashes_ != nullptr && dashes != words_.end()) {
      verbatim.assign(dashes + 1, words_.end());
      *command.after_dashes_ = verbatim;
      words_.erase(dashes, words_.end());
    }
    refuse_empty(std::span(arguments).first(arguments.size() - verbatim.size()));

    CLI::App app(command.summary_, path_);
    describe(command, app);
    try {
      app.parse(std::vector(words_.rbegin(), words_.rend()));
    } catch (const CLI::Success& done) {
      app.exit(done);
      return Exit::clean;
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see '{} --help'", error.what(), path_);
    }
    if (!command.action_) throw InputError("a command must follow; see '{} --help'", path_);
    verbatim.push_back(context_.module);
    protect_inputs(command.options(), std::move(verbatim));
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
      UnfinishedFile::remove_all_on(signal);
    if (command.writes_files_) outlive_closed_output(true);
    if (context_.module.empty() && !command.loads_modules_) return command.action_();
    if (context_.with_module == nullptr) throw InputError("this program cannot load a module");
    return context_.with_module(context_.module, arguments, [&](const Registry& registry) {
      context_.registry = &registry;
      return command.action_();
    });
  }

 private:
  /// Takes the names of commands off the front of the words.
  const Command& choose() {
    std::string moved;
    // Before the command is as good a place for these as after.
    if (!words_.empty() && (words_[0] == "help" || words_[0] == "-h" || words_[0] == "--help" ||
                            (words_[0] == "--json" && words_.size() > 1))) {
      moved = words_[0] == "--json" ? "--json" : "--help";
      words_.erase(words_.begin());
    }
    if (moved != "--help") imply_open();
    const Command* command = &root_;
    while (!words_.empty()) {
      const Command* next = command->find_nested(words_[0]);
      if (next == nullptr) break;
      command = next;
      path_ += ' ' + command->name_;
      words_.erase(words_.begin());
    }
    if (!moved.empty()) words_.insert(words_.begin(), moved);
    return *command;
  }

  void imply_open() {
    const std::string first = words_.empty() || words_[0].empty() ? "--view" : words_[0];
    std::vector<std::string_view> known;
    for (const Command& command : root_.nested_) known.emplace_back(command.name_);
    if (std::ranges::count(known, first) != 0 || first == "--version") return;
    std::error_code ignored;
    if (!first.starts_with('-') && first.find_first_of("./") == std::string::npos &&
        !std::filesystem::exists(first, ignored)) {
      const std::string hint = suggestion(first, known);
      throw InputError("unknown command '{}'{}", first,
                       hint.empty() ? "; see 'fabscope --help'" : hint);
    }
    words_.insert(words_.begin(), "open");
  }

  void describe(const Command& command, CLI::App& app) {
    for (const Option& option : command.options()) {
      CLI::Option* bound = std::visit(Binder{app, option}, option.target);
      bound->required(option.is_required);
      if (!option.placeholder.empty()) bound->type_name(option.placeholder);
      if (!option.excluded.empty()) bound->excludes(option.excluded);
    }
    std::string footer;
    if (command.after_dashes_ != nullptr)
      footer += fmt::format("After '--': {}\n", command.after_dashes_summary_);
    if (!command.nested_.empty()) footer += fmt::format("Commands ({} COMMAND ...):\n", path_);
    for (const Command& nested : command.nested_)
      footer += fmt::format("  {:<28}{}\n", nested.name_, nested.summary_);
    if (&command == &root_) {
      app.set_version_flag("--version", "fabscope " FABSCOPE_VERSION);
      footer += fmt::format("\n{}\nExit status: {}", without_command, exit_statuses);
    }
    app.footer(footer);
  }

  Context& context_;
  const Command& root_;
  std::vector<std::string> words_;
  std::string path_ = "fabscope";
};

int run_command_line(Context context, const std::vector<std::string>& arguments) {
  report_oversized_files();
  try {
    Command root(context, "fabscope",
                 "Fabscope: a workbench for diagnosing and fuzzing fabric protocols");
#define FABSCOPE_COMMAND(name) declare_##name(root);
#include "app/cli/commands/commands.inc"
#undef FABSCOPE_COMMAND
    context.root = &root;
    const Exit status = CommandLine(root).run(arguments);
    flush_results();
    return std::to_underlying(status);
  } catch (const InputError& error) {
    print_error(error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    print_error(fmt::format("{}: {}", error.path1().string(), error.code().message()));
  } catch (const std::bad_alloc&) {
    print_error("there is not enough memory for this input");
  } catch (const std::exception& error) {
    print_error(fmt::format("internal error: {}", error.what()));
    return std::to_underlying(Exit::own_fault);
  }
  return std::to_underlying(Exit::no_answer);
}

}  // namespace fabscope::cli
