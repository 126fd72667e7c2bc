#pragma once

// How a command declares its options. This is plain data; command_line.cpp gives it to the parser.
//
//   void declare_count(Command& root) {
//     Command& command = root.add("count", "Count the events of a trace");
//     auto& options = command.runs(count_command);  // Exit(const Context&, const CountOptions&)
//     command.takes("file", options.file, "A capture").required();
//     command.takes("--filter EXPR", options.filter, "Only those that match");
//     command.number("--limit", options.limit, "Stop after so many", 1);
//   }

#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <variant>

#include "app/gui/window_request.h"

namespace fabscope::cli {

/// The first three are those of an Answer. Bad usage and unusable input leave none.
enum class Exit : std::uint8_t { clean = 0, failed = 1, no_answer = 2, own_fault = 3 };

class Command;

struct Context {
  const Registry* registry = nullptr;
  /// Null in a build without the window.
  void (*open_window)(const Registry&, const WindowRequest&) = nullptr;
  /// Has the command carried out with a user's driver: by `here`, once that is loaded, or else in
  /// another process, which is given the same `arguments`. With an empty path none is loaded yet.
  Exit (*with_module)(const std::string& path, const std::vector<std::string>& arguments,
                      const std::function<Exit(const Registry&)>& here) = nullptr;
  std::string module;
  bool json = false;
  bool force = false;
  const Command* root = nullptr;  ///< Of all commands.

  [[nodiscard]] Overwrite overwrite() const { return force ? Overwrite::allow : Overwrite::refuse; }
};

struct Option {
  struct Number {
    std::function<void(std::uint64_t)> store;
    std::uint64_t min;
    std::uint64_t max;
  };
  using Target = std::variant<bool*, std::string*, std::vector<std::string>*, Number>;

  /// "--time" or "-o,--output"; without a dash, it names positional words.
  std::string name;
  std::string placeholder;  ///< What the help calls its value, such as "DIR".
  Target target;
  std::string summary;
  std::string excluded;
  bool is_required = false;
  /// Of a file that it names. Positional words count as read.
  enum class Use : std::uint8_t { none, read, written } use = Use::none;
  std::vector<std::string_view> words;
  std::vector<std::string_view> lists;

  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
  [[nodiscard]] bool is_flag() const { return std::holds_alternative<bool*>(target); }
  [[nodiscard]] bool repeats() const {
    return std::holds_alternative<std::vector<std::string>*>(target);
  }

  Option& required();
  /// No file may be both read and written, or written twice, whatever --force says.
  Option& reads();
  Option& writes();
  /// `other` was declared earlier.
  Option& excludes(std::string other);
  /// For the shell to complete: these words, or the names that `fabscope list WHAT` prints.
  Option& offers(std::span<const std::string_view> values);
  Option& offers_listed(std::string_view what);
};

class Command {
 public:
  /// The options that many commands share, such as `--json`, are stored in `context`.
  Command(Context& context, std::string name, std::string summary)
      : context_(context), name_(std::move(name)), summary_(std::move(summary)) {}

  /// A nested command is chosen by the word right after its parent's name, and takes none of its
  /// parent's options. Any other word there is the parent's own.
  Command& add(std::string name, std::string summary);

  /// Sets what the command does, and returns the options that it will be given. The action prints
  /// its results, and throws InputError for bad usage or unusable input.
  template <class Options>
  Options& runs(Exit (*action)(const Context&, const Options&)) {
    const auto options = std::make_shared<Options>();
    action_ = [this, action, options] { return action(context_, *options); };
    return *options;
  }

  /// `usage` is the option's name, and after a space any placeholder: "-o,--output FILE". A bool
  /// makes it a flag. With a vector it may be repeated, or is any number of positional words.
  template <class Value>
  Option& takes(std::string_view usage, Value& value, std::string summary) {
    return keep(usage, &value, std::move(summary));
  }

  /// A whole number, for an integer, a duration, or an optional one of them.
  template <class Value>
  Option& number(std::string_view usage, Value& value, std::string summary, std::uint64_t min = 0,
                 std::uint64_t max = largest<Value>()) {
    const auto store = [&value](std::uint64_t it) { value = static_cast<Plain<Value>>(it); };
    return keep(usage, Option::Number{store, min, max}, std::move(summary));
  }

  /// Takes the words after "--" as they are. Without this they are positional words.
  void words_after_dashes(std::vector<std::string>& values, std::string summary);
  /// Takes `--junit`, for a report that is written there.
  void allow_junit(std::string& path, std::string summary = "Write a JUnit report");
  /// Takes `--force`, for Context::force.
  void allow_force(std::string summary = "Replace an existing output file");
  /// Takes `--module`, and then runs with that driver in its registry.
  void allow_module() { takes_module_ = true; }
  /// It is carried out where Context::with_module loads them, one after the other.
  void load_modules() { loads_modules_ = true; }
  /// Every command takes `--json` unless it calls this.
  void refuse_json() { takes_json_ = false; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& summary() const { return summary_; }
  [[nodiscard]] const std::list<Command>& nested() const { return nested_; }
  /// Null if there is none.
  [[nodiscard]] const Command* find_nested(std::string_view name) const;
  /// With `--json` and `--module`, where it takes them.
  [[nodiscard]] std::vector<Option> options() const;

 private:
  friend class CommandLine;

  template <class Value>
  static Value unwrapped(const Value&);
  template <class Value>
  static Value unwrapped(const std::optional<Value>&);
  template <class Value>
  using Plain = decltype(unwrapped(std::declval<Value>()));

  template <class Value>
  static constexpr std::uint64_t largest() {
    if constexpr (std::is_integral_v<Plain<Value>>)
      return std::numeric_limits<Plain<Value>>::max();
    else
      return static_cast<std::uint64_t>(Plain<Value>::max().count());
  }

  Option& keep(std::string_view usage, Option::Target target, std::string summary);

  Context& context_;
  std::string name_;
  std::string summary_;
  std::function<Exit()> action_;
  // Lists, since references to their elements are handed out.
  std::list<Option> options_;
  std::list<Command> nested_;
  std::vector<std::string>* after_dashes_ = nullptr;
  std::string after_dashes_summary_;
  bool takes_json_ = true;
  bool takes_module_ = false;
  bool loads_modules_ = false;
  bool writes_files_ = false;
};

}  // namespace fabscope::cli
