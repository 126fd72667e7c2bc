#include "app/host/programs/command_verdict.h"

#include <cstring>

namespace fabscope::host {
namespace {

bool has_succeeded(const Plan& plan, const Result& result, std::size_t index) {
  const std::optional<int> status = result.wait_statuses[index];
  return status == 0 || (!status && index < plan.server_count && result.signal == 0);
}

/// A success says little if the command's programs went past the machine.
Verdict verdict_on_success(const Plan& plan, std::size_t index, const CallServer& call_server) {
  const std::string& line = plan.commands[index];
  Verdict verdict;
  for (const std::string& program : call_server.users_of_other_providers(index))
    verdict.unexamined.push_back(fmt::format(
        "{}: {} used libfabric without choosing the provider fabscope; FI_PROVIDER=fabscope leaves "
        "it no other",
        plan.nodes[index], program));
  // Where no command has made a call, the run says so itself.
  const std::set<std::size_t>& callers = call_server.calling_commands();
  if (verdict.passed() && !callers.empty() && !callers.contains(index) && line != "true")
    verdict.unexamined.push_back(
        fmt::format("{}: '{}' made no call to the fabric; a statically linked program cannot, and "
                    "'true' leaves a node empty",
                    plan.nodes[index], line));
  return verdict;
}

}  // namespace

Verdict verdict_on_reach(const Plan& plan, const Result& result, const CallServer& call_server) {
  Verdict verdict{
      .unexamined = {call_server.unserved_calls().begin(), call_server.unserved_calls().end()}};
  if (result.signal != 0)
    verdict.unexamined.push_back(fmt::format("the run was interrupted by signal {} ({})",
                                             result.signal, strsignal(result.signal)));
  for (std::size_t index = 0; index < plan.commands.size(); ++index)
    if (has_succeeded(plan, result, index))
      verdict.add(verdict_on_success(plan, index, call_server));
  return verdict;
}

Verdict verdict_on_ends(const Plan& plan, const Result& result, CallServer& call_server) {
  Verdict verdict;
  for (std::size_t index = 0; index < plan.commands.size(); ++index) {
    const std::optional<int> status = result.wait_statuses[index];
    if (has_succeeded(plan, result, index)) {
      verdict.add(call_server.fates.verdict(index, plan.nodes[index], plan.commands[index],
                                            plan.trusts_commands));
      continue;
    }
    std::string line = fmt::format("{}: '{}' {}", plan.nodes[index], plan.commands[index],
                                   status ? describe_end(*status) : "was stopped with the run");
    // Ctrl-C reaches the programs too.
    if (result.signal != 0 && (!status || exit_status(*status) == 128 + result.signal))
      verdict.unexamined.push_back(line + ", which was interrupted");
    else
      verdict.unmet.push_back({.message = std::move(line)});
  }
  return verdict;
}

}  // namespace fabscope::host
