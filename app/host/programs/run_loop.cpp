#include "app/host/programs/run_loop.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "app/host/programs/command_verdict.h"
#include "app/host/programs/hang_detector.h"
#include "replay/io/interruption.h"

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration look_interval = 15ms;
/// At first, while a command of a search starts. Nothing outside its network can hold that up.
constexpr Clock::duration short_look_interval = 300us;
/// While a director waits for the programs to come to rest.
constexpr Clock::duration rest_interval = 50us;
/// A loop that counts its tries gets so many times the patience.
constexpr int patience_for_retries = 10;
constexpr Clock::duration hasty_patience = 100ms;
constexpr Clock::duration flush_interval = 200ms;
/// A command is taken to be ready for the next once it has slept so long, or has run so long.
constexpr Clock::duration long_sleep = 150ms;
constexpr Clock::duration longest_start = 3s;
/// After which programs that only the machine can wake are sure to be waiting.
constexpr Clock::duration settling_time = 40ms;

class RunLoop {
 public:
  explicit RunLoop(const LoopParts& parts)
      : plan_(parts.plan),
        run_(parts.run),
        programs_(run_.programs()),
        supervisor_(parts.supervisor),
        call_server_(parts.call_server),
        first_command_(parts.first_command),
        director_(parts.director),
        wire_(parts.wire),
        commands_(plan_.commands.size()) {}

  LoopEnd run(const std::function<void()>& flush) {
    start_next();
    Clock::time_point next_look = Clock::now();
    Clock::time_point next_flush = next_look;
    while (!run_.ended() && !was_interrupted() && !fell_silent_ && !are_only_servers_left_ &&
           !std::ranges::all_of(commands_, &Command::ended)) {
      if (wire_ != nullptr ? serve_with_wire() : serve(next_look)) hear(supervisor_.receive());
      if (Clock::now() < next_look) continue;
      if (director_ == nullptr || !director_->holds_anything(starting()))
        look();
      else
        readiness_.reset();
      next_look = Clock::now() + time_to_next_look();
      if (next_look < next_flush) continue;
      flush();
      next_flush = next_look + flush_interval;
    }
    if (director_ != nullptr) director_->release_all();
    call_server_.fates.forget_the_living();
    supervisor_.dismiss();
    call_server_.wind_up();
    if (wire_ != nullptr) wire_->unplug();
    run_.run_to_end();
    LoopEnd end{{}, gave_up_in_doubt_, fell_silent_, sleeping_servers_};
    std::ranges::transform(commands_, std::back_inserter(end.wait_statuses), &Command::wait_status);
    return end;
  }

 private:
  /// What a stuck thread waits for, from what says most about the hang to what says least.
  enum class Awaits : std::uint8_t { peer, helpers_input, thread, child };

  struct Command {
    pid_t process = 0;
    std::optional<int> wait_status;

    [[nodiscard]] bool ended() const { return wait_status.has_value(); }
  };

  [[nodiscard]] std::optional<std::size_t> starting() const {
    return starting_ ? std::optional(started_count_ - 1) : std::nullopt;
  }

  [[nodiscard]] Clock::duration time_to_next_look() const {
    return starting_ && director_ != nullptr
               ? std::clamp((Clock::now() - last_start_) / 8, short_look_interval, look_interval)
               : look_interval;
  }

  void start_next() {
    readiness_.reset();
    last_start_ = Clock::now();
    starting_ = started_count_ < commands_.size();
    if (starting_)
      supervisor_.start(started_count_++);
    else
      call_server_.let_connect();
  }

  void hear(const Supervisor::News& news) {
    commands_.at(news.command) = {news.process, news.wait_status};
    if (!news.wait_status) return;
    last_progress_ = Clock::now();
    call_server_.fates.note_exit(news.process, exit_status(*news.wait_status));
    call_server_.submit(ProgramCall::of(program_event::Ended{
        .declaration = first_command_ + news.command,
        .status = static_cast<std::uint64_t>(exit_status(*news.wait_status))}));
    if (starting_ && news.command + 1 == started_count_) start_next();
  }

  [[nodiscard]] std::vector<pid_t> processes_of(std::size_t index) const {
    const Command& command = commands_[index];
    if (command.process == 0 || command.ended()) return {};
    std::vector<pid_t> all = descendants_of(command.process);
    all.push_back(command.process);
    return all;
  }

  static std::vector<ThreadSample> samples_of(const std::vector<pid_t>& processes) {
    std::vector<ThreadSample> all;
    for (const pid_t process : processes)
      std::ranges::move(sample_threads(process), std::back_inserter(all));
    return all;
  }

  /// Gives whether the supervisor has news.
  bool serve(Clock::time_point deadline) {
    const bool is_acting = director_ != nullptr && director_->act(starting());
    return call_server_.serve(is_acting ? Clock::now() + rest_interval : std::min(deadline, pace()),
                              supervisor_.socket());
  }

  /// With a wire, only its clock lets time pass. Gives whether the supervisor has news.
  bool serve_with_wire() {
    call_server_.serve(wire_->deadline(), wire_->descriptor());
    if (wire_->take_traffic()) hang_detector_.reset();
    return wire_->exchange([this] { call_server_.serve({}, -1); },
                           [this](ProgramCall call) { call_server_.submit(std::move(call)); });
  }

  void advance() { call_server_.submit(ProgramCall::of(program_event::Advance{})); }

  /// While programs compute, what is further ahead than the horizon comes no sooner than it would
  /// in real time, and not at all if a timeout is running against them. Gives when to ask again.
  Clock::time_point pace() {
    const std::optional<Time> distance = programs_.time_to_next_step();
    if (!distance || programs_.awaits_program()) {
      paced_step_.reset();
      return Clock::time_point::max();
    }
    if (const Time due = programs_.now() + *distance; std::exchange(paced_step_, due) != due)
      paced_until_ = Clock::now() + std::min<Time>(*distance, 24h);
    if (Clock::now() >= paced_until_) advance();
    return paced_until_;
  }

  void look() {
    for (std::size_t index = 0; index < started_count_; ++index)
      if (programs_.is_dead(first_command_ + index))
        for (const pid_t process : processes_of(index)) kill(process, SIGKILL);
    if (starting_) {
      const HangDetector::Verdict verdict =
          readiness_.look(samples_of(processes_of(started_count_ - 1)), call_server_);
      Clock::duration enough = verdict.sleeping ? long_sleep : Clock::duration();
      if (programs_.time_to_next_step()) enough = std::max(enough, look_interval / 2);
      if (verdict.duration > enough || Clock::now() - last_start_ > longest_start) start_next();
    } else if (std::exchange(progress_seen_, call_server_.progress()) != call_server_.progress()) {
      hang_detector_.reset();
      last_progress_ = Clock::now();
      is_server_stuck_ = false;
    } else {
      const std::vector<ThreadSample> threads = samples_of(descendants_of(supervisor_.id()));
      const HangDetector::Verdict verdict = hang_detector_.look(threads, call_server_);
      if (verdict.duration != Clock::duration())
        act_on(verdict, threads);
      else if (have_clients_ended() && only_sleep_and_wait(threads) && settle())
        stop_sleeping_servers(threads);
      fell_silent_ =
          plan_.longest_silence != 0s && Clock::now() - last_progress_ > plan_.longest_silence;
    }
  }

  [[nodiscard]] bool have_clients_ended() const {
    return plan_.server_count != 0 &&
           std::ranges::all_of(std::span(commands_).subspan(plan_.server_count), &Command::ended);
  }

  /// Lets the machine do what is left, which may yet reach a program. True if nothing was.
  bool settle() {
    if (programs_.time_to_next_step()) {
      if (wire_ == nullptr) advance_until_answer();
      return false;
    }
    if (programs_.healed()) return true;
    advance();
    return false;
  }

  /// Has the rules tell what the servers have missed, and gives whether a thread waits for that.
  bool awaits_what_was_missed(std::span<const ThreadSample> threads) {
    const std::size_t earlier_count = run_.findings().size();
    call_server_.submit(ProgramCall::of(program_event::OnlyServersLeft{}));
    std::set<ObjectId> awaited;
    for (const Object* object : run_.state().threads())
      if (const auto* thread = object->as<ThreadState>();
          thread != nullptr && thread->blocked_on() != nullptr)
        awaited.insert(thread->blocked_on()->object);
    for (const ThreadSample& thread : threads)
      if (waits_in_machine(thread))
        for (const auto& [object, wish] : call_server_.caller(thread.thread)->polled)
          awaited.insert(object);
    for (const Finding& finding : std::span(run_.findings()).subspan(earlier_count))
      for (const ObjectId object : finding.objects)
        if (awaited.contains(object)) return true;
    return false;
  }

  /// Whether no call has got anywhere for the patience, and a thread sleeps while none computes.
  [[nodiscard]] bool only_sleep_and_wait(std::span<const ThreadSample> threads) const {
    using State = ThreadSample::State;
    return plan_.patience != 0s && Clock::now() - last_progress_ > plan_.patience &&
           std::ranges::count(threads, State::sleeping, &ThreadSample::state) != 0 &&
           std::ranges::none_of(threads, [this](const ThreadSample& it) {
             return it.state == State::running && !waits_in_machine(it);
           });
  }

  void stop_sleeping_servers(std::span<const ThreadSample> threads) {
    for (const ThreadSample& thread : threads)
      if (thread.state == ThreadSample::State::sleeping)
        sleeping_servers_.insert(command_of(thread.process));
    for (const ThreadSample& thread : threads)
      if (kind_of_wait(thread) == Awaits::peer) sleeping_servers_.erase(command_of(thread.process));
    if (awaits_what_was_missed(threads)) give_up(threads);
    are_only_servers_left_ = true;
  }

  void act_on(const HangDetector::Verdict& verdict, std::span<const ThreadSample> threads) {
    if (have_clients_ended() && !is_server_stuck_) {
      if (!settle()) return;
      // One that is stuck gets the patience and the report of any other hang.
      is_server_stuck_ = awaits_what_was_missed(threads) && plan_.patience != 0s;
      are_only_servers_left_ = !is_server_stuck_;
      return;
    }
    const Clock::duration patience = plan_.is_hasty ? hasty_patience : plan_.patience;
    const bool has_waited = patience != 0s && verdict.duration >= patience && verdict.persistent;
    const bool stuck =
        has_waited && (!verdict.counting || verdict.duration >= patience_for_retries * patience);
    if (!programs_.time_to_next_step()) {
      if (stuck) give_up(threads);
      gave_up_in_doubt_ = run_.ended() && stuck && !verdict.certain;
    } else if (wire_ == nullptr &&
               (has_waited || (verdict.certain && verdict.duration >= settling_time))) {
      advance_until_answer();
    }
    call_server_.expire_timeouts();
  }

  /// No further than a program is told of, and for one look's time at most.
  void advance_until_answer() {
    const Clock::time_point deadline = Clock::now() + look_interval;
    while (programs_.time_to_next_step() && call_server_.progress() == progress_seen_ &&
           !run_.ended() && Clock::now() < deadline)
      advance();
  }

  void give_up(std::span<const ThreadSample> threads) {
    // As in any run, what a fault holds up gets its chance first.
    if (!programs_.healed()) {
      advance();
      return;
    }
    std::multimap<Awaits, const ThreadSample*> waiters;
    for (const ThreadSample& thread : threads)
      if (const std::optional<Awaits> awaits = kind_of_wait(thread))
        waiters.emplace(*awaits, &thread);
    // A thread that waits for no peer is only named if nothing else of its command is.
    std::set<std::size_t> explained;
    for (const auto& [awaits, thread] : waiters) {
      const std::size_t command = command_of(thread->process);
      if (explained.insert(command).second || awaits == Awaits::peer) explain(*thread, command);
    }
    run_.run_to_end();
  }

  [[nodiscard]] std::size_t command_of(pid_t process) const {
    for (std::size_t index = 0; index < commands_.size(); ++index)
      if (std::ranges::count(processes_of(index), process) != 0) return index;
    return call_server_.command_of(process).value_or(0);
  }

  [[nodiscard]] bool waits_in_machine(const ThreadSample& thread) const {
    const Caller* caller = call_server_.caller(thread.thread);
    return caller != nullptr &&
           (caller->in_call || (caller->streak != 0 &&
                                (keeps_polling(*caller) || thread.awaited == awaits_descriptors)));
  }

  /// A helper is a process that has made no call, such as the reader of a program's output.
  [[nodiscard]] std::optional<Awaits> kind_of_wait(const ThreadSample& thread) const {
    using State = ThreadSample::State;
    if (waits_in_machine(thread)) return Awaits::peer;
    switch (thread.state) {
      case State::polling:
      case State::reading:
        return call_server_.command_of(thread.process) ? Awaits::peer : Awaits::helpers_input;
      case State::joining: return Awaits::thread;
      case State::parenting: return Awaits::child;
      default: return std::nullopt;
    }
  }

  void explain(const ThreadSample& thread, std::size_t command) {
    const Caller* caller = call_server_.caller(thread.thread);
    if (caller == nullptr) {
      call_server_.record_stuck(thread.process, command, thread.name, thread.awaited);
    } else if (!waits_in_machine(thread)) {
      call_server_.submit(
          ProgramCall::of(program_event::Stuck{}, caller->program, caller->number, thread.awaited));
    } else if (!caller->in_call) {
      record_polling(*caller);
    }
  }

  /// The wait is about the last of the objects, which its finding names.
  void record_polling(const Caller& caller) {
    ObjectId last = ObjectId::none;
    std::string wishes = caller.polled.empty() ? caller.call.name + " to succeed" : "";
    for (const auto& [object, awaited] : caller.polled) {
      if (last != ObjectId::none) wishes += fmt::format(" on {} or ", run_.state().name(last));
      wishes += awaited;
      last = object;
    }
    ProgramCall stuck =
        ProgramCall::of(program_event::StuckOn{.object = last}, caller.program, caller.number,
                        caller.polled.empty() ? wishes : wishes + " by polling");
    stuck.stack = caller.call.stack;
    call_server_.submit(std::move(stuck));
  }

  const Plan& plan_;
  Run& run_;
  Programs& programs_;
  Supervisor& supervisor_;
  CallServer& call_server_;
  std::size_t first_command_;
  Director* director_;
  outside::HostedWire* wire_;
  std::vector<Command> commands_;

  bool starting_ = true;
  std::size_t started_count_ = 0;
  Clock::time_point last_start_;
  HangDetector readiness_{true};

  HangDetector hang_detector_{false};
  std::uint64_t progress_seen_ = 0;
  std::optional<Time> paced_step_;
  Clock::time_point paced_until_;
  bool gave_up_in_doubt_ = false;
  Clock::time_point last_progress_ = Clock::now();
  bool fell_silent_ = false;
  bool are_only_servers_left_ = false;
  bool is_server_stuck_ = false;
  std::set<std::size_t> sleeping_servers_;
};

}  // namespace

LoopEnd run_commands(const LoopParts& parts) { return RunLoop(parts).run(parts.flush); }

}  // namespace fabscope::host
