#include "fuzz/campaign/worker_command.h"

#include <unistd.h>

#include "fuzz/campaign/folder.h"
#include "fuzz/targets/worker_protocol.h"

namespace fabscope {
namespace {

std::vector<std::string> command_to_run(const std::filesystem::path& program,
                                        const TargetChoice& choice,
                                        const std::filesystem::path& artifact) {
  std::vector<std::string> command{program,
                                   fmt::format("{}{}", worker::target_option, choice.argument),
                                   "-exact_artifact_path=" + artifact.string(), "-timeout=60"};
  for (const std::string& defect : choice.defects)
    command.push_back(fmt::format("{}{}", worker::defect_option, defect));
  return command;
}

}  // namespace

std::filesystem::path worker_path() { return own_executable().parent_path() / worker::executable; }

std::filesystem::path find_worker() {
  std::filesystem::path path = worker_path();
  if (access(path.c_str(), X_OK) != 0)
    throw InputError(
        "{}: the fuzz worker is missing. It comes with the .deb, './dev install' and "
        "'./dev build', but not with the static program",
        path.string());
  return path;
}

std::filesystem::path main_program() {
  std::filesystem::path program = own_executable();
  if (program == worker_path()) program.replace_filename("fabscope");
  return program;
}

std::vector<std::string> worker_command(const Target& target, const TargetChoice& choice,
                                        const std::filesystem::path& artifact,
                                        std::optional<std::uint64_t> seed) {
  std::vector<std::string> command = command_to_run(find_worker(), choice, artifact);
  command.insert(command.end(), {"-print_final_stats=1", "-print_funcs=0", "-report_slow_units=600",
                                 fmt::format("-max_len={}", target.max_input_size()),
                                 "-len_control=0", "-entropic_scale_per_exec_time=1"});
  if (target.simulates()) {
    // How often a loop of a model goes round would only fill the corpus with slow runs.
    command.emplace_back("-use_counters=0");
    // Over so many features, that schedule takes as long as the runs.
    command.emplace_back("-entropic=0");
    // The target stacks its own mutations, and has to know where each input came from.
    command.emplace_back("-mutate_depth=1");
  }
  // libFuzzer takes 0 for "any".
  if (seed) command.push_back(fmt::format("-seed={}", *seed % INT32_MAX + 1));
  return command;
}

std::vector<std::string> retry_command(const TargetChoice& choice, const std::string& module,
                                       const std::filesystem::path& input,
                                       const std::filesystem::path& artifact) {
  std::vector<std::string> command = command_to_run(worker_path(), choice, artifact);
  command.emplace_back(worker::keep_going_option);
  if (!module.empty()) command.push_back(fmt::format("{}{}", worker::module_option, module));
  command.push_back(std::filesystem::absolute(input));
  return command;
}

void write_starting_inputs(const Target& target, const std::filesystem::path& corpus) {
  write_starting_inputs(target.starting_inputs(), corpus);
}

void write_starting_inputs(std::span<const Bytes> inputs, const std::filesystem::path& corpus) {
  make_folder(corpus);
  for (const Bytes& input : inputs) {
    const std::filesystem::path path = corpus / fmt::format("seed-{:08x}", crc32(input));
    if (!std::filesystem::exists(path)) write_whole(path, as_text(input));
  }
}

std::string dictionary_text(const Target& target) {
  constexpr std::size_t max_token_size = 64;
  std::string text;
  for (const Bytes& token : target.dictionary()) {
    if (token.empty() || token.size() > max_token_size) continue;
    text += '"';
    for (const std::uint8_t byte : token) text += fmt::format("\\x{:02x}", byte);
    text += "\"\n";
  }
  return text;
}

}  // namespace fabscope
