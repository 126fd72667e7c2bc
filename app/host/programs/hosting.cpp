#include "app/host/programs/hosting.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "app/host/programs/command_verdict.h"
#include "app/host/programs/placement.h"
#include "app/host/programs/processes/supervisor.h"
#include "app/host/programs/run_loop.h"
#include "app/host/wire/wired_run.h"
#include "core/base/input_error.h"
#include "replay/io/interruption.h"

namespace fabscope::host {
namespace {

/// Each thread and endpoint of the programs takes a descriptor here.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// A folder that only its user can enter, with a name short enough for a socket's.
std::filesystem::path make_private_folder() {
  constexpr std::size_t longest_base = 80;
  const char* wanted = std::getenv("TMPDIR");
  const std::string_view base = wanted == nullptr ? "" : wanted;
  std::string name = fmt::format(
      "{}/fabscope-XXXXXX", base.starts_with('/') && base.size() <= longest_base ? base : "/tmp");
  if (mkdtemp(name.data()) == nullptr) fail_to("create the folder " + name);
  return name;
}

Supervisor::Environment environment_for(const std::filesystem::path& libraries,
                                        const std::string& socket) {
  Supervisor::Environment environment{{wire::socket_variable, socket}};
  const auto put_first = [&](const char* name, const std::string& value) {
    const char* before = std::getenv(name);
    environment[name] = value;
    if (before != nullptr && *before != '\0') environment[name] += fmt::format(":{}", before);
  };
  put_first("FI_PROVIDER_PATH", libraries);
  put_first("LD_LIBRARY_PATH", libraries);
  // The loader takes a space for the end of a path, and finds a bare name on the library path.
  const std::filesystem::path shim = libraries / "libfabscope-shim.so";
  put_first("LD_PRELOAD", shim.native().contains(' ') ? shim.filename() : shim);
  // Or a program that was built with gcc's ASan would refuse to start after the shim.
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
  // All nodes are on one real host, where UCX would take shared memory in place of the fabric.
  if (std::getenv("UCX_TLS") == nullptr) environment["UCX_TLS"] = "ib,self";
  return environment;
}

}  // namespace

Result host_commands(const Plan& plan, const Registry& registry, Director* director) {
  if (plan.server_count >= plan.commands.size())
    throw InputError("--servers has to leave at least one command that ends");
  const RunConfig& config = plan.config;
  Scenario scenario = prepare_scenario(config, registry);
  const std::size_t first_command = scenario.declarations.size() - plan.commands.size();
  const std::filesystem::path libraries = library_folder();
  catch_interruptions();
  const std::filesystem::path folder = make_private_folder();
  const std::string socket = folder / "socket";
  // It is a copy of this process, so it comes before anything is opened.
  Supervisor supervisor(plan.commands, environment_for(libraries, socket), folder);
  allow_many_descriptors();

  std::optional<CaptureWriter> writer;
  std::optional<Abridger> abridger;
  EventDigest digest;
  EventVisitor digester([&](const Event& event, const State&) { digest.add(event); });
  TraceObserver* observer = &digester;
  if (!plan.output.empty()) {
    const Metadata metadata = metadata_for(config, registry);
    const bool is_whole = plan.abridgement.keeps_all();
    observer = &writer.emplace(plan.output, plan.overwrite,
                               is_whole ? metadata : Abridger::metadata_from(metadata),
                               registry.layouts());
    if (!is_whole) observer = &abridger.emplace(*writer, plan.abridgement);
  }
  SeededChoices choices(config.seed.value_or(1));
  Run run(std::move(scenario), registry, choices, *observer, config.defects);
  std::optional<outside::HostedWire> wire;
  if (!plan.wire.empty()) wire.emplace(run, plan.wire, supervisor.socket());
  CallServer call_server(run, registry, socket, first_command, plan.commands.size(),
                         director != nullptr);
  if (director != nullptr) director->begin({&run, &call_server, &supervisor});
  const auto note_sources = [&, of_module = writer ? writer->metadata.source_stamps : ""] {
    if (writer) writer->metadata.source_stamps = of_module + text_of_stamps(call_server.sources());
  };
  const auto flush = [&, flushed = Seq::none]() mutable {
    note_sources();
    if (writer && !plan.abridgement.last_event_count &&
        std::exchange(flushed, run.state().seq()) != run.state().seq())
      writer->flush(&run.state());
  };
  const LoopEnd end = run_commands({plan, run, supervisor, call_server, first_command, director,
                                    wire ? &*wire : nullptr, flush});

  Result result{Outcome::of(run), {}, end.wait_statuses};
  result.signal = interrupting_signal();
  Verdict& verdict = result.outcome.verdict;
  Verdict ends = verdict_on_ends(plan, result, call_server);
  verdict.add(verdict_on_reach(plan, result, call_server));
  if (wire) verdict.add(wire->verdict());
  for (const std::size_t index : end.sleeping_servers)
    ends.unexamined.push_back(fmt::format(
        "{}: '{}' was stopped after it had only slept for {} s, so what it waited for is not known",
        plan.nodes[index], plan.commands[index], plan.patience.count()));
  if (end.gave_up_in_doubt)
    ends.unexamined.push_back(fmt::format(
        "the programs only polled or waited for {} s; if one would have gone on, raise --patience",
        plan.patience.count()));
  if (end.fell_silent)
    ends.unmet.push_back(
        {.message = fmt::format("the programs computed or slept for {:.0f} s with no call getting "
                                "anywhere; one may spin on memory that is never written",
                                std::chrono::duration<double>(plan.longest_silence).count())});
  result.fell_silent = end.fell_silent;
  for (const auto& [sentence, cause] : run.untried().parts) result.untried.insert(sentence);
  result.has_crash = call_server.fates.has_crash(result.wait_statuses);
  if (director != nullptr)
    director->conclude(result, ends);
  else
    verdict.add(ends);
  note_sources();
  if (abridger)
    abridger->finish(verdict);
  else if (writer)
    writer->finish(verdict);
  result.digest = (writer ? writer->digest() : digest).text();
  return result;
}

}  // namespace fabscope::host
