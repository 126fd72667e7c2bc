#include "core/hosting/programs.h"

#include <algorithm>
#include <cerrno>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "core/rules/general/program_events.h"
#include "core/scenario/hosted_commands.h"

namespace fabscope {

Programs::Programs(Machine& machine, std::span<const ResourcePtr> devices,
                   std::function<void(const ProgramCall&)> record)
    : machine_(machine), devices_(devices), memory_(std::move(record)), holds_(machine.faults) {
  machine.faults.least_delay = std::chrono::milliseconds(10);
}

Programs::~Programs() {
  holds_.stop_aiming();
  for (auto& [id, guest] : guests_)
    for (auto& [number, worker] : guest.workers) worker.thread.discard();
}

bool Programs::settled() const {
  return !advancing_ && time_to_next_step().value_or(max_time) > horizon;
}

std::optional<Time> Programs::time_to_next_step() const {
  if (machine_.scheduler.idle()) return std::nullopt;
  return machine_.scheduler.next_due() - now();
}

bool Programs::awaits_program() const {
  return std::ranges::any_of(services_, [](const auto& node) {
    return std::ranges::any_of(node.second, &Service::awaits_program);
  });
}

const Process& Programs::command(std::uint64_t declaration) const {
  const auto* process = declaration < devices_.size()
                            ? dynamic_cast<const Process*>(devices_[declaration].get())
                            : nullptr;
  if (process == nullptr) throw InputError("a program belongs to no process of the scenario");
  return *process;
}

bool Programs::is_dead(std::size_t declaration) const {
  return command(declaration).node->power.dead;
}

Service* Programs::service(const ProgramCall& call) const {
  const auto guest = guests_.find(call.program);
  if (guest == guests_.end()) return nullptr;
  for (const auto& service : services_.at(guest->second.program.node->name))
    if (service->offers(call.name)) return service.get();
  return nullptr;
}

std::optional<EmptyPoll> Programs::empty_poll(const ProgramCall& call) const {
  const Service* responsible = service(call);
  return responsible == nullptr ? std::nullopt : responsible->empty_poll(call);
}

CallTrait Programs::trait_of(const ProgramCall& call) const {
  const Service* responsible = service(call);
  return responsible == nullptr ? CallTrait::none : responsible->trait_of(call.name);
}

Leeway Programs::leeway(const ProgramCall& call) const {
  const Service* responsible = service(call);
  return responsible == nullptr ? Leeway() : responsible->leeway(call);
}

std::string_view Programs::stack_of(const ProgramCall& call) const {
  return call.stack == 0 ? std::string_view() : stacks_.at(call.stack - 1).text;
}

Programs::Handlers Programs::handlers_for(std::string_view call) {
  static const std::map<std::string_view, Handlers> table{
      {program_event::Advance::name, {.take = &Programs::advance}},
      {program_event::Ended::name, {.take = &Programs::end_command}},
      {program_event::OnlyServersLeft::name, {.take = &Programs::leave_to_servers}},
      {program_event::Start::name, {.take = &Programs::start}},
      {program_event::Signal::name, {.take = &Programs::signal}},
      {program_event::Exit::name, {.take = &Programs::begin_exit, .perform = &Programs::wind_up}},
      {program_event::Stack::name, {.take = &Programs::keep_stack}},
      {program_event::Perturb::name, {.take = &Programs::perturb}},
      {program_event::Release::name, {.take = &Programs::release}},
      {program_event::Touch::name, {.perform = &Programs::touch}},
      {program_event::Stuck::name, {.perform = &Programs::hang}}};
  return entry_or(table, call);
}

void Programs::take(ProgramCall call) {
  // This one is a part of the call before it.
  if (call.name.starts_with(program_event::MemoryChange::name)) {
    memory_.expect(std::move(call));
    return;
  }
  if (call.stack > stacks_.size()) throw InputError("a call names a stack that is not known");
  memory_.begin_call();
  holds_.stop_aiming();
  machine_.tracer.context = {};
  (this->*handlers_for(call.name).take)(call);
}

Programs::Guest& Programs::guest_of(const ProgramCall& call) {
  const auto found = guests_.find(call.program);
  if (found == guests_.end()) throw InputError("a call is from a program that has not started");
  return found->second;
}

void Programs::end_command(ProgramCall& call) {
  const auto ended = call.values.as<program_event::Ended>();
  machine_.tracer.set_state(command(ended.declaration).subject, command_state(ended.status));
}

void Programs::leave_to_servers(ProgramCall& /*call*/) {
  machine_.tracer.context.actor = machine_.subject.id;
  machine_.tracer.emit(machine_.subject.in(program_trace::transport),
                       {.action = Action::sent, .name = program_trace::only_servers_left.name});
}

void Programs::signal(ProgramCall& call) {
  auto& workers = guest_of(call).workers;
  const auto worker = workers.find(call.thread);
  if (worker == workers.end() || !worker->second.thread.running()) return;
  machine_.tracer.inject(worker->second.thread.subject(), "signal", 1);
  worker->second.thread.signal(1);
}

void Programs::start(ProgramCall& call) {
  const Process& parent = command(call.values.as<program_event::Start>().declaration);
  Node& node = *parent.node;
  if (guests_.contains(call.program)) throw InputError("a program starts twice");
  std::string name = fmt::format("{}.{}", node.name, call.bytes);
  if (const unsigned count = ++namesakes_[name]; count > 1) name += fmt::format("-{}", count);
  const Subject subject = machine_.tracer.create(parent.subject, ObjectType::process, name);
  Guest& guest = guests_[call.program];
  guest.program = {call.program, subject, &node, &memory_, &holds_};
  guest.name = std::move(name);

  const auto [services, first] = services_.try_emplace(node.name);
  if (!first) return;
  for (const ResourcePtr& device : devices_)
    if (auto* provider = dynamic_cast<ServiceProvider*>(device.get()))
      if (auto service = provider->serve(node)) services->second.push_back(std::move(service));
}

void Programs::begin_exit(ProgramCall& call) {
  Guest& guest = guest_of(call);
  guest.program.exiting = true;
  for (auto& [number, worker] : guest.workers)
    if (number != 0) worker.thread.signal(UINT64_MAX);
  enqueue(call);
}

void Programs::keep_stack(ProgramCall& call) {
  constexpr std::size_t longest_place = 120;
  const std::string text = printable(call.bytes);
  stacks_.push_back({text, printable(program_trace::place_in(text).substr(0, longest_place))});
}

void Programs::perturb(ProgramCall& call) {
  const auto wanted = call.values.as<program_event::Perturb>();
  if (raw(*wanted.kind) >= perturbation_names.size()) throw InputError("a perturbation is unknown");
  Worker& worker = worker_of(call);
  worker.next = wanted;
  machine_.tracer.context.actor = machine_.subject.id;
  machine_.tracer.inject(worker.thread.subject(), perturbation_names[raw(*wanted.kind)]);
}

void Programs::release(ProgramCall& call) {
  machine_.scheduler.note_progress();
  machine_.tracer.context.actor = machine_.subject.id;
  holds_.release(call.values.as<program_event::Release>().number);
}

Programs::Worker& Programs::worker_of(const ProgramCall& call) {
  Guest& guest = guest_of(call);
  auto worker = guest.workers.find(call.thread);
  if (worker == guest.workers.end()) {
    std::string name = guest.name;
    if (call.thread != 1) name += call.thread == 0 ? ".kernel" : fmt::format(".{}", call.thread);
    worker = guest.workers.try_emplace(call.thread, machine_, guest.program, name).first;
  }
  return worker->second;
}

void Programs::enqueue(ProgramCall& call) {
  machine_.scheduler.note_progress();
  Guest& guest = guest_of(call);
  Worker& worker = worker_of(call);
  const program_event::Perturb wanted = std::exchange(worker.next, {});
  call.perturbation = wanted.kind;
  call.perturbation_number = wanted.number;
  worker.calls.push_back(std::move(call));
  if (!worker.thread.running()) worker.thread.start(work(guest, worker));
}

Task<> Programs::work(Guest& guest, Worker& worker) {
  for (; !worker.calls.empty(); worker.calls.pop_front()) {
    const ProgramCall& call = worker.calls.front();
    ProgramReply reply{-ENODEV};
    if (!stack_of(call).empty())
      machine_.tracer.emit(worker.thread.subject().in(program_trace::transport),
                           {.action = Action::changed,
                            .name = stacks_[call.stack - 1].place,
                            .layout = program_trace::stack_layout,
                            .bytes = as_bytes(stack_of(call))});
    co_await (this->*handlers_for(call.name).perform)(guest, worker, reply);
    // A signal that came too late for its call is not the next one's.
    if (!guest.program.exiting)
      while (worker.thread.take_signal()) {
      }
    if (memory_.outside != nullptr) memory_.outside->answer(call, std::move(reply));
  }
  guest.call_ended.wake_all();
}

Task<> Programs::serve(Guest& guest, Worker& worker, ProgramReply& reply) {
  const ProgramCall& call = worker.calls.front();
  Service* responsible = service(call);
  if (responsible == nullptr) co_return;
  has_served_ = true;
  if (call.perturbation == Perturbation::no_memory) {
    reply.result = -ENOMEM;
    co_return;
  }
  if (call.perturbation == Perturbation::link_down) {
    responsible->set_link(false);
    holds_.begin(call, [responsible] { responsible->set_link(true); });
  }
  reply.result = co_await responsible->perform(guest.program, call, reply);
}

Task<> Programs::touch(Guest& guest, Worker& worker, ProgramReply& reply) {
  const std::uint64_t address = worker.calls.front().values.as<program_event::Touch>().address;
  if (const std::optional<ProgramCall> post = holds_.take_writer_of({guest.program.id, address}))
    machine_.tracer.emit(worker.thread.subject().in(program_trace::transport),
                         {.action = Action::dropped,
                          .name = program_trace::used_in_flight,
                          .layout = program_trace::stack_layout,
                          .bytes = as_bytes(stack_of(*post))},
                         program_trace::UseInFlight{
                             .address = address, .poster = worker_of(*post).thread.subject().id});
  reply.result = 0;
  co_return;
}

Task<> Programs::hang(Guest& /*guest*/, Worker& worker, ProgramReply& /*reply*/) {
  const ProgramCall& call = worker.calls.front();
  const ObjectId object = call.values.as<program_event::StuckOn>().object;
  co_await never_.wait(machine_.scheduler,
                       {object == ObjectId::none ? worker.thread.subject().id : object},
                       call.bytes);
}

Task<> Programs::wind_up(Guest& guest, Worker& /*worker*/, ProgramReply& /*reply*/) {
  co_await guest.call_ended.wait_for(
      machine_.scheduler, guest.program.subject, "its calls to end", [&guest] {
        return std::ranges::all_of(
            guest.workers, [](const auto& it) { return it.first == 0 || it.second.calls.empty(); });
      });
  for (const auto& service : services_.at(guest.program.node->name))
    co_await service->release(guest.program);
  machine_.tracer.set_state(guest.program.subject, "exited");
}

}  // namespace fabscope
