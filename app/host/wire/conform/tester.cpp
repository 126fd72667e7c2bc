#include "app/host/wire/conform/tester.h"

#include <sstream>

#include "app/host/wire/conform/probes.h"
#include "replay/export/pcapng_writer.h"

namespace fabscope::conform {

void Attempt::save(const std::filesystem::path& path, Overwrite overwrite) const {
  const Finding breach{.rule = "conform",
                       .severity = Severity::error,
                       .seq = Seq{frames.size()},
                       .blame = "the peer",
                       .message = fmt::format("{} (in the trial '{}')", detail, trial.text())};
  std::ostringstream out;
  PcapngWriter writer(out, {}, std::span(&breach, 1));
  const State state;
  for (std::uint64_t number = 0; const TimedFrame& frame : frames) {
    Event event{.action = Action::observed,
                .layout = roce::framing_layouts[raw(roce::Framing::ethernet)],
                .bytes = frame.bytes};
    event.seq = Seq{++number};
    event.time = frame.time;
    writer.add(event, state);
  }
  writer.finish();
  OutputFile(path, overwrite).commit(out.str());
}

void Tester::carry_out(const Trial& trial, PendingFaults& faults) {
  if (std::exchange(may_be_busy_, false)) link_.drain(settings().patience / 4);
  const Connection connection = peer_.connect(trial);
  has_connected_ = true;
  std::optional<roce::Psn> next_psn;
  try {
    if (trial.role == Role::responder)
      next_psn = probe_responder(peer_, connection, trial, faults);
    else
      probe_requester(peer_, connection, trial, faults);
  } catch (const NotSupported&) {
    peer_.disconnect(connection.first_psn);
    throw;
  } catch (const outside::WireClosed&) {
    throw;
  } catch (const InputError&) {
    may_be_busy_ = true;
    peer_.disconnect(std::nullopt);
    throw;
  }
  peer_.disconnect(next_psn);
}

Attempt Tester::attempt(const Trial& trial, IdleFaults idle_faults) {
  if (closure_) return {trial, Result::no_answer, *closure_};
  Attempt attempt{trial};
  try {
    PendingFaults faults(trial);
    carry_out(trial, faults);
    if (const auto idle = faults.idle(); idle && idle_faults == IdleFaults::void_a_pass)
      throw NotSupported("no packet came about for {} to strike", idle->text());
  } catch (const Breach& breach) {
    attempt = {trial, Result::fail, breach.what()};
  } catch (const NotSupported& lack) {
    attempt = {trial, Result::not_supported, lack.what()};
  } catch (const InputError& error) {
    if (!has_connected_) throw;
    if (dynamic_cast<const outside::WireClosed*>(&error) != nullptr) closure_ = error.what();
    attempt = {trial, Result::no_answer, error.what()};
  }
  attempt.frames = link_.take_log();
  return attempt;
}

}  // namespace fabscope::conform
