// The manual page, made of the same declarations as the help.

#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

constexpr std::string_view manual_opening = R"(.SH NAME
fabscope \- diagnose and fuzz fabric protocols, without the hardware
.SH SYNOPSIS
.B fabscope
.RI [ COMMAND "] [" ARGUMENT ...]
.SH DESCRIPTION
Fabscope explains RoCE pcaps and kernel logs.
It also runs SCIF, the mlx5 FPGA connection, GPUDirect pinning, usNIC and the PCIe BTL on a
deterministic simulated machine, with your own drivers and programs if you like.
Every run is checked by rules, can be recorded, and replays exactly.
.PP)";

constexpr std::string_view manual_ending = R"(.SH ENVIRONMENT
.TP
.B FABSCOPE_CC
The clang that compiles drivers.
.TP
.B NO_COLOR
Turns colour off.
.TP
.B TMPDIR
Where temporary files go.
.TP
.B XDG_STATE_HOME
Where the window keeps its settings, by default ~/.local/state.
.SH SEE ALSO
The whole manual is in share/doc/fabscope below the prefix of the installation, such as /usr.)";

std::string roff(std::string_view text) {
  std::string escaped = R"(\&)";
  for (const char letter : text) {
    if (letter == '\\')
      escaped += R"(\e)";
    else if (letter == '\'')
      escaped += R"(\(aq)";
    else
      escaped += letter == '-' ? R"(\-)" : std::string(1, letter);
  }
  return escaped;
}

std::string heading_of(const Option& option) {
  if (option.is_positional())
    return fmt::format(R"(\fI{}\fR{})", roff(option.name), option.repeats() ? "..." : "");
  std::string heading =
      fmt::format(R"(\fB{}\fR)", roff(fmt::to_string(fmt::join(split(option.name, ','), ", "))));
  if (option.is_flag()) return heading;
  return fmt::format(R"({} \fI{}\fR)", heading,
                     roff(option.placeholder.empty() ? "TEXT" : option.placeholder));
}

void print_commands(const Command& parent, const std::string& path) {
  for (const Command& command : parent.nested()) {
    const std::string name = path + ' ' + command.name();
    print_line(".SS " + roff(name));
    print_line(roff(command.summary() + '.'));
    for (const Option& option : command.options()) {
      print_line(".TP");
      print_line(heading_of(option));
      print_line(roff(option.summary + (option.is_required ? " (required)." : ".")));
    }
    print_commands(command, name);
  }
}

Exit manual_command(const Context& context, const std::monostate& /*options*/) {
  print_line(R"(.TH FABSCOPE 1 "" "Fabscope )" FABSCOPE_VERSION R"(")");
  print_lines(manual_opening);
  print_line(roff(without_command));
  print_line(".SH COMMANDS");
  print_commands(*context.root, "fabscope");
  print_line(".SH EXIT STATUS");
  print_line(roff(exit_statuses));
  print_lines(manual_ending);
  return Exit::clean;
}

}  // namespace

void declare_manual(Command& root) {
  Command& command = root.add("manual", "Print the manual page, for 'man -l -'");
  command.runs(manual_command);
  command.refuse_json();
}

}  // namespace fabscope::cli
