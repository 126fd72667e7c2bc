#include "core/transports/mlx5/model/device.h"

#include <cerrno>

#include "core/transports/mlx5/model/connection.h"

namespace fabscope::mlx5 {

Subject Device::create_subject(std::string_view name) {
  subject = machine.tracer.create(node.subject.in(transport_name), ObjectType::device,
                                  fmt::format("{}.driver", name));
  implementer = subject.id;
  return subject;
}

Device::Device(Machine& owner, Node& home, std::string_view name, const Options& chosen)
    : machine(owner),
      node(home),
      options(chosen),
      interrupt_register_([this](ByteView cqn) {
        interrupts_.pending.push_back(static_cast<Cqn>(read_big_endian(cqn)));
        start(interrupts_);
      }),
      reply_register_([this](ByteView reply) {
        reply_ = Mailbox(reply);
        machine.tracer.emit(subject, {.action = Action::delivered,
                                      .name = "reply",
                                      .layout = mailbox::output_layout,
                                      .bytes = reply});
        reply_waiters_.wake_all();
      }),
      card_(machine,
            {name, &node, options.first_qpn, &interrupt_register_, &reply_register_, options.age}),
      setup_lock_(machine.scheduler, create_subject(name), "setup.lock"),
      command_lock_(machine.scheduler, subject, "command.lock"),
      interrupts_{
          Thread(machine.scheduler, node.power, subject, fmt::format("{}.irq", name), subject.id)},
      tasklets_{Thread(machine.scheduler, node.power, subject, fmt::format("{}.tasklet", name),
                       subject.id)} {}

Device::~Device() { Device::discard_tasks(); }

void Device::discard_tasks() {
  interrupts_.thread.discard();
  tasklets_.thread.discard();
}

Task<int> Device::execute(Mailbox& mailbox, const CommandNotes& notes) {
  co_await command_lock_.acquire();
  machine.tracer.emit(subject, {.action = Action::sent,
                                .name = "command",
                                .layout = mailbox::input_layout,
                                .bytes = mailbox.bytes()});
  card_.submit(mailbox, notes);
  co_await reply_waiters_.wait(machine.scheduler, Thread::current(machine.scheduler).subject(),
                               "firmware");
  mailbox = std::exchange(reply_, Mailbox());
  command_lock_.release();
  co_return errno_for(mailbox.status());
}

Task<int> Device::execute(Command command, std::uint32_t number) {
  Mailbox mailbox(command, number);
  co_return co_await execute(mailbox, {subject});
}

Task<int> Device::init() {
  co_await setup_lock_.acquire();
  int result = 0;
  while (result == 0 && !ready()) result = co_await advance();
  if (result != 0) co_await unwind();
  setup_lock_.release();
  co_return result;
}

Task<int> Device::advance() {
  constexpr std::array commands{Command::modify_vport, Command::alloc_uar, Command::alloc_pd,
                                Command::create_mkey};
  Mailbox mailbox(commands[raw(step_)]);
  if (step_ == SetupStep::none) vport::roce_enabled.set(mailbox.context(), 1);
  if (step_ == SetupStep::has_pd) {
    for (const BitField& field : {mkc::local_read, mkc::local_write, mkc::length64})
      field.set(mailbox.context(), 1);
    mkc::qpn.set(mailbox.context(), 0xff'ffff);
    mkc::pd.set(mailbox.context(), shared_.pd);
  }
  if (const int error = co_await execute(mailbox, {subject})) co_return error;
  step_ = static_cast<SetupStep>(raw(step_) + 1);
  if (step_ == SetupStep::has_uar) shared_.uar = mailbox.number();
  if (step_ == SetupStep::has_pd) shared_.pd = mailbox.number();
  if (step_ == SetupStep::ready) {
    shared_.mkey_index = mailbox.number();
    machine.tracer.set_state(subject, "ready");
  }
  co_return 0;
}

Task<> Device::unwind() {
  const SetupStep reached = std::exchange(step_, SetupStep::none);
  if (reached == SetupStep::ready) {
    machine.tracer.set_state(subject, "off");
    co_await execute(Command::destroy_mkey, shared_.mkey_index);
  }
  if (reached >= SetupStep::has_pd) co_await execute(Command::dealloc_pd, shared_.pd);
  if (reached >= SetupStep::has_uar) co_await execute(Command::dealloc_uar, shared_.uar);
  if (reached >= SetupStep::roce_enabled) co_await execute(Command::modify_vport, 0);
}

Task<int> Device::cleanup() {
  co_await setup_lock_.acquire();
  const bool busy = !connections_.empty();
  if (!busy) co_await unwind();
  setup_lock_.release();
  co_return busy ? -EBUSY : 0;
}

void Device::enable_interrupts(bool enabled) {
  interrupts_.enabled = enabled;
  start(interrupts_);
}

void Device::schedule_tasklet(Cqn cqn) {
  tasklets_.pending.push_back(cqn);
  start(tasklets_);
}

void Device::start(Poller& poller) {
  if (poller.enabled && !poller.pending.empty() && !poller.thread.running())
    poller.thread.start(drain(poller));
}

Task<> Device::drain(Poller& poller) {
  while (poller.enabled && !poller.pending.empty()) {
    const auto found = by_cqn_.find(poller.pending.front());
    poller.pending.pop_front();
    if (found == by_cqn_.end()) continue;
    const std::shared_ptr<Connection> connection = connections_.at(found->second->subject.id);
    co_await connection->poll(&poller == &interrupts_);
    if (!poller.pending.empty()) co_await yield(machine.scheduler);
  }
}

void Device::add(const std::shared_ptr<Connection>& connection) {
  connections_[connection->subject.id] = connection;
}

void Device::route_events(Cqn cqn, Connection& connection) { by_cqn_[cqn] = &connection; }

void Device::remove(const Connection& connection, Cqn cqn) {
  by_cqn_.erase(cqn);
  connections_.erase(connection.subject.id);
}

std::optional<std::uint32_t> Device::reserve_gid() {
  if (!free_gids_.empty()) return free_gids_.extract(free_gids_.begin()).value();
  if (gids_used_ == options.gid_count) return std::nullopt;
  return gids_used_++;
}

}  // namespace fabscope::mlx5
