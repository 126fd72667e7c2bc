// The calls that libscif forwards. Their values are a descriptor, and then the fields of their
// events. A descriptor belongs to its node, since processes can share it.

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"
#include "core/transports/scif/rules/program_rules.h"

namespace fabscope::scif {
namespace {

/// What libscif has found out about a range of its program's memory.
enum class Access : std::uint8_t { faults, usable, shareable };

constexpr FieldSpec bytes_argument{"bytes"};
constexpr FieldSpec flags_argument{"flags", Format::hex};
constexpr FieldSpec offset_field_argument{"offset", Format::address};
constexpr FieldSpec remote_argument{"roffset", Format::address};
constexpr FieldSpec local_argument{"loffset", Format::address};
constexpr FieldSpec prot_argument{"prot", Format::hex};

class LibraryService final : public Service {
 public:
  explicit LibraryService(Driver& driver) : driver_(driver), tracer_(driver.tracer) {}

  [[nodiscard]] bool offers(std::string_view call) const override {
    return call.starts_with("scif.");
  }

  Task<std::int64_t> perform(HostedProgram& program, const ProgramCall& call,
                             ProgramReply& reply) override {
    const Request request{program, call, reply};
    if (call.name == "scif.munmap") co_return co_await unmap(program.id, call.at(1), call.at(2));
    if (call.name == "scif.open" || call.name == "scif.get_node_ids")
      co_return co_await traced(driver_.subject, call, {}, use_driver(request));
    const auto found = endpoints_.find(call.at(0));
    if (found == endpoints_.end()) co_return -EBADF;
    const std::shared_ptr<Endpoint> endpoint = found->second;
    if (call.name == names::recv || call.name == "scif.close") sources_.erase(endpoint->subject.id);
    if (call.name == "scif.close") {
      endpoints_.erase(found);
      co_return co_await traced(endpoint->subject, call, {}, close(*endpoint), Action::closing);
    }
    const auto entry = std::ranges::find(entries(), call.name, &Entry::name);
    if (entry == entries().end()) co_return -ENOSYS;
    const Time began = tracer_.now;
    const std::int64_t result =
        co_await traced(endpoint->subject, call, entry->shape,
                        endpoint->perform(entry->run(*this, *endpoint, request)));
    // A loop that takes no notice of a missing peer is as stuck as one that polls.
    reply.fruitless |=
        tracer_.now == began && (result == -ECONNRESET || result == -ENOTCONN || result == -ENODEV);
    co_return result;
  }

  [[nodiscard]] std::optional<EmptyPoll> empty_poll(const ProgramCall& call) const override {
    const auto found = endpoints_.find(call.at(0));
    if (found == endpoints_.end()) return std::nullopt;
    const Endpoint& endpoint = *found->second;
    const bool listens = endpoint.state == EndpointState::listening;
    const auto awaited = [&](std::uint32_t events) -> std::string_view {
      if (listens) return "a connection";
      return events == flag::poll_out ? names::space : names::data;
    };
    if (call.name == "scif.poll")
      return EmptyPoll{endpoint.peek(call.number(1)), endpoint.subject, awaited(call.number(1))};
    const std::uint32_t events = call.name == names::send ? flag::poll_out : flag::poll_in;
    const bool accepts = call.name == "scif.accept" && listens && call.at(1) == 0;
    const bool streams = (call.name == names::send || call.name == names::recv) &&
                         call.at(1) != 0 && call.at(2) == 0 && endpoint.verify() == 0;
    if ((!accepts && !streams) || endpoint.peek(events) != 0) return std::nullopt;
    return EmptyPoll{accepts ? -EAGAIN : 0, endpoint.subject, awaited(events)};
  }

  Task<> release(HostedProgram& program) override { co_await unmap(program.id, 0, UINT64_MAX); }

  [[nodiscard]] bool awaits_program() const override {
    return std::ranges::any_of(
        endpoints_, [](const auto& it) { return it.second->state == EndpointState::connecting; });
  }

 private:
  struct Request {
    HostedProgram& program;
    const ProgramCall& call;
    ProgramReply& reply;
  };
  struct Entry {
    std::string_view name;
    std::vector<FieldSpec> shape;
    Task<std::int64_t> (*run)(LibraryService&, Endpoint&, Request);
  };
  struct Source {
    ProgramAddress start;
    std::uint64_t size;
  };
  struct Mapped {
    ProgramId program;
    std::uint64_t address;
    std::shared_ptr<Mapping> mapping;
    std::vector<bool> pages;  ///< Those that are still mapped.
  };

  static std::span<const Entry> entries() {
    static const std::vector<FieldSpec> stream{bytes_argument, flags_argument, address_field};
    static const std::vector<FieldSpec> between_windows{bytes_argument, remote_argument,
                                                        flags_argument, local_argument};
    static const std::vector<FieldSpec> with_memory{bytes_argument, remote_argument, flags_argument,
                                                    address_field};
    static const std::vector<Entry> all{
        {"scif.bind", {{"port"}}, bind},
        {"scif.listen", {{"backlog"}}, listen},
        {names::connect, {{"node"}, {"port"}}, connect},
        {"scif.accept", {flags_argument}, accept},
        {names::send, stream, move_stream},
        {names::recv, stream, move_stream},
        {"scif.register",
         {bytes_argument, offset_field_argument, prot_argument, flags_argument, address_field},
         register_window},
        {"scif.unregister", {bytes_argument, offset_field_argument}, unregister},
        {"scif.mmap", {bytes_argument, offset_field_argument, prot_argument, address_field}, map},
        {"scif.writeto", between_windows, copy},
        {"scif.readfrom", between_windows, copy},
        {"scif.vwriteto", with_memory, copy},
        {"scif.vreadfrom", with_memory, copy},
        {"scif.fence_mark", {flags_argument}, fence},
        {"scif.fence_wait", {{"mark", Format::hex}}, fence},
        {"scif.fence_signal",
         {flags_argument,
          local_argument,
          {"lvalue", Format::address},
          remote_argument,
          {"rvalue", Format::address}},
         fence}};
    return all;
  }

  Task<std::int64_t> traced(Subject subject, const ProgramCall& call, Shape shape,
                            Task<std::int64_t> body, Action action = Action::called) {
    Event event{.action = action, .name = call.name, .shape = shape};
    for (std::size_t index = 0; index < shape.size(); ++index)
      event.values[index] = call.at(index + 1);
    tracer_.emit(subject, event);
    std::int64_t result = 0;
    {
      const ActingAs implementer(tracer_, driver_.subject.id);
      result = co_await body;
    }
    tracer_.leave_call(subject, call.name, result);
    co_return result;
  }

  std::string next_name() { return fmt::format("epd{}", name_count_++); }

  void keep(std::shared_ptr<Endpoint> endpoint, ProgramReply& reply) {
    reply.descriptor = raw(endpoint->subject.id);
    endpoints_.emplace(raw(endpoint->subject.id), std::move(endpoint));
  }

  /// `scif_open` says whether its caller is an administrator.
  Task<std::int64_t> use_driver(Request request) {
    co_await driver_.admit();
    if (!driver_.running()) co_return -ENODEV;
    if (request.call.name == "scif.get_node_ids") {
      const std::optional<std::uint64_t> mask = co_await driver_.online_nodes();
      if (!mask) co_return -ENODEV;
      request.reply.values = {*mask, raw(driver_.id)};
      request.reply.fruitless = true;
      co_return std::popcount(*mask);
    }
    const Client client{.administrator = request.call.at(1) != 0};
    const std::shared_ptr<Endpoint> endpoint = Endpoint::open(driver_, client, next_name());
    if (!endpoint) co_return -ENOMEM;
    endpoint->set_state(EndpointState::unbound);
    keep(endpoint, request.reply);
    co_return 0;
  }

  static Task<std::int64_t> close(Endpoint& endpoint) {
    co_await endpoint.close();
    co_return 0;
  }

  static Task<std::int64_t> bind(LibraryService& /*self*/, Endpoint& endpoint, Request request) {
    co_return endpoint.bind(static_cast<Port>(request.call.at(1)));
  }

  static Task<std::int64_t> listen(LibraryService& /*self*/, Endpoint& endpoint, Request request) {
    co_return endpoint.listen(static_cast<std::int32_t>(request.call.at(1)));
  }

  /// The third value says whether the descriptor has O_NONBLOCK.
  static Task<std::int64_t> connect(LibraryService& /*self*/, Endpoint& endpoint, Request request) {
    const ProgramCall& call = request.call;
    endpoint.client.nonblocking = call.at(3) != 0;
    const PortId target{static_cast<NodeId>(call.at(1)), static_cast<Port>(call.at(2))};
    const std::int64_t result = co_await endpoint.connect(target);
    request.reply.fruitless = result == -ECONNREFUSED || result == -EINPROGRESS;
    co_return result;
  }

  static Task<std::int64_t> accept(LibraryService& self, Endpoint& endpoint, Request request) {
    const std::string name = self.next_name();
    Endpoint::Acceptance acceptance{name};
    const std::int64_t result = co_await endpoint.accept(request.call.number(1), acceptance);
    if (const std::shared_ptr<Endpoint> fresh = acceptance.endpoint) {
      request.reply.values = {raw(fresh->remote_port.node), raw(fresh->remote_port.port)};
      self.keep(fresh, request.reply);
    }
    co_return result;
  }

  /// The bytes pass through a buffer of the driver's, a run at a time.
  static Task<std::int64_t> move_stream(LibraryService& /*self*/, Endpoint& endpoint,
                                        Request request) {
    const ProgramCall& call = request.call;
    const HostedProgram& program = request.program;
    const std::uint32_t flags = call.number(2);
    const std::uint64_t size = std::min<std::uint64_t>(call.at(1), INT32_MAX);
    const std::uint64_t run = flags == 0 ? endpoint_qp_size : user_run_size;
    std::uint64_t done = 0;
    while (done < size) {
      Bytes bytes(std::min(size - done, run));
      std::int64_t count = 0;
      if (call.name == names::send) {
        program.memory->load({program.id, call.at(3) + done}, bytes);
        count = co_await endpoint.send(bytes, flags);
      } else {
        count = co_await endpoint.recv(bytes, flags);
        if (count > 0)
          program.memory->store({program.id, call.at(3) + done},
                                ByteView(bytes).first(static_cast<std::size_t>(count)));
      }
      if (count < 0 && done == 0) co_return count;
      done += static_cast<std::uint64_t>(std::max<std::int64_t>(count, 0));
      if (count != std::ssize(bytes)) break;
    }
    co_return static_cast<std::int64_t>(done);
  }

  /// A block for the pages that hold the range, which lasts as long as they are pinned.
  UserMemory lend(const HostedProgram& program, std::uint64_t address, std::uint64_t size,
                  std::uint64_t access) {
    const std::uint64_t lead = address % page_size;
    if (access == raw(Access::faults) || size > Windows::max_pages * page_size)
      return {.offset = lead, .foreign = true};
    const BlockPtr block = driver_.node.memory.provide(program.subject, "buffer", lead + size);
    auto pages = std::make_unique<ProgramPages>(
        *program.memory,
        ProgramAddress{program.id, address - lead, access == raw(Access::shareable)});
    pages->on_unpinned = [&memory = driver_.node.memory, &it = *block] { memory.free(it); };
    block->aperture = std::move(pages);
    return {block, lead};
  }

  static const ProgramPages* pages_of(const BlockPtr& block) {
    return block ? dynamic_cast<const ProgramPages*>(block->aperture.get()) : nullptr;
  }

  static void take_back(const UserMemory& memory) {
    if (const ProgramPages* pages = pages_of(memory.block); pages != nullptr && !pages->pinned)
      pages->on_unpinned();
  }

  /// The sixth value is an Access.
  static Task<std::int64_t> register_window(LibraryService& self, Endpoint& endpoint,
                                            Request request) {
    const ProgramCall& call = request.call;
    const Windows::Registration registration{
        self.lend(request.program, call.at(5), call.at(1), call.at(6)),
        {call.at(2), call.at(1)},
        call.number(3),
        call.number(4)};
    const std::int64_t result = co_await endpoint.windows.register_memory(registration);
    take_back(registration.memory);
    co_return result;
  }

  static Task<std::int64_t> unregister(LibraryService& /*self*/, Endpoint& endpoint,
                                       Request request) {
    return endpoint.windows.unregister({request.call.at(2), request.call.at(1)});
  }

  static std::vector<Source> sources_of(const Endpoint& endpoint, const Transfers::Copy& order) {
    std::vector<Source> sources;
    const auto add = [&](const BlockPtr& block, Range range) {
      if (const ProgramPages* pages = pages_of(block); pages != nullptr && order.writes)
        sources.push_back({pages->start + range.offset, range.size});
    };
    if (order.memory) {
      add(order.memory->block, {order.memory->offset, order.remote.size});
      return sources;
    }
    const Range local{order.local_offset, order.remote.size};
    for (const auto& [window, range] : endpoint.windows.find(Part::self_window, local, 0).extents)
      add(window->memory.block, range);
    return sources;
  }

  void note_sources(const Endpoint& endpoint, const Transfers::Copy& order,
                    std::span<const Source> sources) {
    constexpr std::size_t most_watched = 64;
    std::vector<Source>& watched = sources_[endpoint.subject.id];
    // After an ordered transfer the peer may say through memory that it has arrived.
    if ((order.flags & (flag::sync | flag::ordered)) != 0)
      watched.clear();
    else if ((order.flags & flag::use_cpu) == 0 && watched.size() < most_watched)
      watched.insert(watched.end(), sources.begin(), sources.end());
  }

  /// The DMA has read them long since, but the program cannot know that. Its stores to all of them,
  /// or to those that overlap `next`, become events.
  void look_at_sources(const Endpoint& endpoint, const HostedProgram& program, const Source* next) {
    if (!endpoint.transfers.channel.idle()) return;
    std::erase_if(sources_[endpoint.subject.id], [&](const Source& source) {
      const std::uint64_t address = source.start.address;
      if (next != nullptr && (address >= next->start.address + next->size ||
                              next->start.address >= address + source.size))
        return false;
      Bytes bytes(source.size);
      if (const auto [offset, size] = program.memory->load(source.start, bytes); size != 0)
        tracer_.emit(endpoint.subject, {.action = Action::written,
                                        .name = source_write::name,
                                        .shape = source_write::shape,
                                        .values = {address + offset, size}});
      return true;
    });
  }

  /// For the `v` forms, the fifth value is an Access.
  static Task<std::int64_t> copy(LibraryService& self, Endpoint& endpoint, Request request) {
    const ProgramCall& call = request.call;
    Transfers::Copy order{.writes = call.name.ends_with("writeto"),
                          .remote = {call.at(2), call.at(1)},
                          .flags = call.number(3)};
    if (call.name.starts_with("scif.v"))
      order.memory = self.lend(request.program, call.at(4), call.at(1), call.at(5));
    else
      order.local_offset = call.at(4);
    const std::vector<Source> sources = sources_of(endpoint, order);
    for (const Source& source : sources) self.look_at_sources(endpoint, request.program, &source);
    const std::int64_t result = co_await endpoint.transfers.copy(order);
    if (result == 0) self.note_sources(endpoint, order, sources);
    if (order.memory) take_back(*order.memory);
    co_return result;
  }

  static Task<std::int64_t> fence(LibraryService& self, Endpoint& endpoint, Request request) {
    const ProgramCall& call = request.call;
    if (call.name == "scif.fence_mark" && call.at(1) == flag::init_self)
      self.look_at_sources(endpoint, request.program, nullptr);
    self.sources_.erase(endpoint.subject.id);
    if (call.name == "scif.fence_mark") return endpoint.transfers.fence_mark(call.number(1));
    if (call.name == "scif.fence_wait") return endpoint.transfers.fence_wait(call.number(1));
    return endpoint.transfers.fence_signal({call.at(2), call.at(3)}, {call.at(4), call.at(5)},
                                           call.number(1));
  }

  /// Gives an address and a size in the owner's memory for each extent. False if it has none.
  static bool locate(const Mapping& mapping, ProgramReply& reply) {
    const Driver& far = *mapping.driver->fabric.driver(mapping.peer->id);
    for (const auto& [copy, range] : mapping.pages.extents) {
      const auto window = far.windows.find(copy->counterpart);
      const ProgramPages* pages =
          window == far.windows.end() ? nullptr : pages_of(window->second->memory.block);
      if (pages == nullptr || !pages->start.shared ||
          (reply.maps != no_program && reply.maps != pages->start.program))
        return false;
      reply.maps = pages->start.program;
      reply.values.insert(reply.values.end(), {pages->start.address + range.offset, range.size});
    }
    return true;
  }

  static Task<std::int64_t> map(LibraryService& self, Endpoint& endpoint, Request request) {
    const ProgramCall& call = request.call;
    const Range range{call.at(2), call.at(1)};
    std::shared_ptr<Mapping> mapping;
    const std::int64_t result =
        co_await endpoint.windows.map(range, call.number(3), "mmap", mapping);
    if (!mapping) co_return result;
    if (!locate(*mapping, request.reply)) {
      co_await mapping->unmap();
      co_return -ENOMEM;
    }
    mapping->on_revoke = [&program = request.program, &tracer = self.tracer_] {
      tracer.set_state(program.subject, "killed");
      if (program.memory->outside != nullptr) program.memory->outside->kill(program.id);
    };
    self.mapped_.push_back({request.program.id, call.at(4), mapping,
                            std::vector<bool>(mapping->size / page_size, true)});
    co_return 0;
  }

  /// A mapping ends with its last page.
  Task<std::int64_t> unmap(ProgramId program, std::uint64_t address, std::uint64_t size) {
    std::vector<std::shared_ptr<Mapping>> ended;
    for (Mapped& mapped : mapped_) {
      if (mapped.program != program) continue;
      for (std::size_t page = 0; page < mapped.pages.size(); ++page)
        if (mapped.address + page * page_size - address < size) mapped.pages[page] = false;
      if (std::ranges::count(mapped.pages, true) == 0) ended.push_back(std::move(mapped.mapping));
    }
    std::erase_if(mapped_, [](const Mapped& it) { return !it.mapping; });
    const ProgramCall call{.name = "scif.munmap"};
    for (const std::shared_ptr<Mapping>& mapping : ended)
      co_await traced(mapping->subject, call, {}, end(*mapping), Action::closing);
    co_return 0;
  }

  static Task<std::int64_t> end(Mapping& mapping) {
    co_await mapping.unmap();
    co_return 0;
  }

  Driver& driver_;
  Tracer& tracer_;
  std::map<std::uint64_t, std::shared_ptr<Endpoint>> endpoints_;  ///< By descriptor.
  std::vector<Mapped> mapped_;
  /// By endpoint: of the transfers that nothing can have told the program the end of.
  std::map<ObjectId, std::vector<Source>> sources_;
  unsigned name_count_ = 0;
};

}  // namespace

std::unique_ptr<Service> Fabric::serve(Node& node) {
  Driver* own = driver_on(node);
  return own == nullptr ? nullptr : std::make_unique<LibraryService>(*own);
}

}  // namespace fabscope::scif
