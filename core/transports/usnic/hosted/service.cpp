// Each call's values start with the id of its object. An address is its IP number above its port.

#include "core/transports/usnic/hosted/service.h"

#include <fmt/core.h>

#include <algorithm>
#include <variant>

#include "core/base/text.h"
#include "core/transports/usnic/hosted/program_buffers.h"

namespace fabscope::usnic {
namespace {

constexpr std::size_t max_forwarded_entries = 1024;
constexpr std::string_view fabric_name_field = "fabric_attr.name";
constexpr std::string_view domain_name_field = "domain_attr.name";

/// From lines of NAME=VALUE. A part is there only if it is named.
Info read_info(std::string_view text) {
  Info info{.ep_attr = std::nullopt,
            .domain_attr = std::nullopt,
            .tx_attr = std::nullopt,
            .rx_attr = std::nullopt,
            .fabric_attr = std::nullopt};
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view name = line.substr(0, line.find('='));
    const std::string_view value = line.substr(std::min(name.size() + 1, line.size()));
    const auto field = std::ranges::find(info_fields(), name, &InfoField::name);
    if (field != info_fields().end()) field->set(info, parse_number(value).value_or(0));
    if (name == fabric_name_field && info.fabric_attr) info.fabric_attr->name = value;
    if (name == domain_name_field && info.domain_attr) info.domain_attr->name = value;
  }
  return info;
}

std::string write_info(const Info& info) {
  std::string text;
  for (const InfoField& field : info_fields())
    text += fmt::format("{}={}\n", field.name, field.get(info));
  if (info.fabric_attr) text += fmt::format("{}={}\n", fabric_name_field, info.fabric_attr->name);
  if (info.domain_attr) text += fmt::format("{}={}\n", domain_name_field, info.domain_attr->name);
  return text;
}

std::uint64_t packed_address(ByteView sockaddr) {
  return read_big_endian(sockaddr.subspan(4, 4)) << 16U | read_big_endian(sockaddr.subspan(2, 2));
}

std::vector<ProgramBuffers::Extent> extents_of(std::span<const std::uint64_t> values) {
  std::vector<ProgramBuffers::Extent> extents;
  for (; values.size() >= 3; values = values.subspan(3))
    extents.push_back({values[0], values[1], static_cast<ObjectId>(values[2])});
  return extents;
}

/// Of a call that waits, in milliseconds. Nothing for none.
std::optional<Time> timeout_of(std::uint64_t value) {
  if (value > INT32_MAX) return std::nullopt;
  return std::chrono::milliseconds(value);
}

class ProviderService final : public Service {
 public:
  explicit ProviderService(Device& device)
      : device_(device),
        tracer_(device.tracer),
        buffers_(device),
        alarm_(device.machine.scheduler, device.nic.name + " arp", device.nic.placement,
               [this] { announce_events(); }) {}

  [[nodiscard]] bool offers(std::string_view call) const override {
    return call.starts_with("fi_");
  }

  Task<std::int64_t> perform(HostedProgram& program, const ProgramCall& call,
                             ProgramReply& reply) override {
    const Request request{program, call, reply};
    std::int64_t result = 0;
    if (call.name == names::av_insert)
      result = co_await insert(request);
    else if (call.name.starts_with("fi_cq_") && call.name != "fi_cq_open")
      result = co_await read_completions(request);
    else if (call.name.starts_with("fi_eq_") && call.name != "fi_eq_open")
      result = co_await read_event(request);
    else
      result = perform_at_once(request);
    reply.fruitless |= result == -EAGAIN;
    co_return result;
  }

  [[nodiscard]] std::optional<EmptyPoll> empty_poll(const ProgramCall& call) const override {
    const bool waits = call.name.ends_with("_sread");
    const std::optional<Time> timeout = waits ? timeout_of(call.at(2)) : std::nullopt;
    if (waits && !timeout) return std::nullopt;
    if (const auto events = find<EventQueue>(call.at(0));
        events && (waits || call.name == "fi_eq_read") && !has_entry(*events))
      return EmptyPoll{-EAGAIN, handles_.at(call.at(0)).subject, "an event", timeout};
    const auto queue = find<CompletionQueue>(call.at(0));
    if (!queue || !queue->empty()) return std::nullopt;
    const CompletionQueue::Attributes& attributes = queue->attributes();
    const bool from = call.name == names::cq_readfrom &&
                      attributes.format == CompletionQueue::EntryFormat::context;
    if (!from && call.name != names::cq_read &&
        (!waits || attributes.wait == CompletionQueue::Wait::none || call.at(1) == 0))
      return std::nullopt;
    return EmptyPoll{from ? 0 : -EAGAIN, queue->subject, "a completion", timeout};
  }

  Task<> release(HostedProgram& program) override {
    // Each kind before those that it is bound to.
    for (std::size_t kind = 0; kind < std::variant_size_v<Object>; ++kind) {
      std::vector<std::uint64_t> ids;
      for (const auto& [id, entry] : handles_)
        if (entry.owner == program.id && entry.object.index() == kind) ids.push_back(id);
      for (const std::uint64_t id : ids) close(id);
    }
    co_return;
  }

 private:
  using Object = std::variant<std::shared_ptr<Endpoint>, std::shared_ptr<CompletionQueue>,
                              std::shared_ptr<AddressVector>, std::shared_ptr<EventQueue>,
                              std::shared_ptr<Region>>;
  struct Entry {
    ProgramId owner;
    Subject subject;
    Object object;
  };
  struct Request {
    HostedProgram& program;
    const ProgramCall& call;
    ProgramReply& reply;
  };

  template <class T>
  [[nodiscard]] std::shared_ptr<T> find(std::uint64_t id) const {
    const auto found = handles_.find(id);
    const auto* object =
        found == handles_.end() ? nullptr : std::get_if<std::shared_ptr<T>>(&found->second.object);
    return object == nullptr ? nullptr : *object;
  }

  std::int64_t keep(const Request& request, Subject subject, Object object) {
    handles_.emplace(raw(subject.id), Entry{request.program.id, subject, std::move(object)});
    return static_cast<std::int64_t>(subject.id);
  }
  template <class T>
  std::int64_t keep(const Request& request, const Opened<T>& opened) {
    return opened.object ? keep(request, opened.object->subject, opened.object) : opened.error;
  }

  std::string next_name(std::string_view kind) {
    return fmt::format("{}{}", kind, counts_[kind]++);
  }

  /// For the calls that the model does not trace by itself.
  std::int64_t traced(Subject subject, std::string_view name,
                      const std::function<std::int64_t()>& body, Action action = Action::called) {
    tracer_.emit(subject, {.action = action, .name = name});
    const std::int64_t result = body();
    tracer_.leave_call(subject, name, std::min<std::int64_t>(result, 0));
    return result;
  }

  std::int64_t perform_at_once(const Request& request) {
    const ProgramCall& call = request.call;
    if (call.name == names::getinfo) return getinfo(request);
    if (call.name == "fi_close") return close(call.at(0));
    if (call.at(0) == 0) return traced(device_.provider, call.name, [&] { return open(request); });
    if (const auto endpoint = find<Endpoint>(call.at(0))) return use(request, *endpoint);
    if (const auto vector = find<AddressVector>(call.at(0))) return use(request, *vector);
    return -EBADF;
  }

  /// Programs that find each other over loopback use that address for the fabric too.
  [[nodiscard]] std::uint32_t destination_for(std::uint32_t ip) const {
    if (!is_loopback(ip)) return ip;
    for (const Nic* nic : device_.network.nics())
      if (&nic->node != &device_.node) return nic->station.address.ip;
    return device_.facts.ip;
  }
  static bool is_loopback(std::uint32_t ip) { return ip >> 24U == 127; }

  /// The API version, and whether there are hints.
  std::int64_t getinfo(const Request& request) {
    const auto api = static_cast<Version>(request.call.at(1));
    Info hints = read_info(request.call.bytes);
    if (is_loopback(hints.src_addr.ip)) hints.src_addr.ip = device_.facts.ip;
    hints.dest_addr.ip = destination_for(hints.dest_addr.ip);
    const Info* given = request.call.at(2) == 0 ? nullptr : &hints;
    Info info;
    const int result = device_.getinfo(api, given, info);
    if (given == nullptr) {
      // The node and service of a call without hints.
      info.src_addr.port = hints.src_addr.port;
      info.dest_addr = hints.dest_addr;
      info.dest_addrlen = hints.dest_addrlen;
    }
    request.reply.bytes = write_info(info);
    return result;
  }

  std::int64_t open(const Request& request) {
    const ProgramCall& call = request.call;
    if (call.name == "fi_endpoint") {
      Info info = read_info(call.bytes);
      const Opened<Endpoint> opened = Endpoint::open(device_, next_name("ep"), info);
      if (opened.object) request.reply.values = {opened.object->prefix()};
      return keep(request, opened);
    }
    if (call.name == "fi_cq_open") {
      const auto small = [&](std::size_t index) {
        return std::min<std::uint64_t>(call.at(index), UINT8_MAX);
      };
      return keep(request, CompletionQueue::open(
                               device_, next_name("cq"),
                               {call.at(1), static_cast<CompletionQueue::EntryFormat>(small(2)),
                                static_cast<CompletionQueue::Wait>(small(3))}));
    }
    if (call.name == "fi_av_open")
      return keep(request,
                  AddressVector::open(device_, next_name("av"),
                                      {call.at(1), call.at(2), static_cast<int>(call.at(3)),
                                       call.at(4) != 0, static_cast<Version>(call.at(5))}));
    if (call.name == "fi_mr_reg")
      return keep(request,
                  buffers_.register_memory(request.program, extents_of(call.from(2)), call.at(1)));
    if (call.name != "fi_eq_open") return -ENOSYS;
    return keep(request, tracer_.create(device_.provider, ObjectType::resource, next_name("eq")),
                std::make_shared<EventQueue>(tracer_));
  }

  std::int64_t close(std::uint64_t id) {
    const auto found = handles_.find(id);
    if (found == handles_.end()) return -EBADF;
    const Subject subject = found->second.subject;
    const auto close_object = [&]<class T>(const std::shared_ptr<T>& object) -> std::int64_t {
      if constexpr (std::is_same_v<T, Region>) {
        buffers_.close(*object);
      } else if constexpr (std::is_same_v<T, EventQueue>) {
        // What is bound to it, or waits on it, holds the other pointers.
        if (object.use_count() > 1) return -EBUSY;
        tracer_.destroy(subject);
      } else {
        if (const int result = object->close(); result != 0) return result;
        if constexpr (std::is_same_v<T, Endpoint>) buffers_.forget(*object);
      }
      return 0;
    };
    const std::int64_t result = traced(
        subject, "fi_close", [&] { return std::visit(close_object, found->second.object); },
        Action::closing);
    if (result == 0) handles_.erase(found);
    return result;
  }

  std::int64_t use(const Request& request, Endpoint& endpoint) {
    const ProgramCall& call = request.call;
    if (const auto* verb = std::ranges::find(verb_names, call.name); verb != verb_names.end())
      return post(request, endpoint, static_cast<Verb>(verb - verb_names.begin()));
    if (call.name == names::rx_size_left || call.name == names::tx_size_left) {
      request.reply.fruitless = true;
      return call.name == names::rx_size_left ? endpoint.rx_size_left() : endpoint.tx_size_left();
    }
    return traced(endpoint.subject, call.name, [&] {
      if (call.name == "fi_enable") return endpoint.enable();
      if (call.name == "fi_ep_bind") return bind(endpoint, call.at(1), call.at(2));
      if (call.name != "fi_getname") return -ENOSYS;
      std::array<std::uint8_t, SocketAddress::size> address{};
      std::size_t length = 0;
      const int result = endpoint.getname(address, length);
      request.reply.values = {packed_address(address)};
      return result;
    });
  }

  /// The flags, the context, the destination, and three values for each buffer. Gives how often a
  /// post of the same size is now sure to succeed, unless an address is removed.
  int post(const Request& request, Endpoint& endpoint, Verb verb) {
    const ProgramCall& call = request.call;
    const int result =
        buffers_.post(request.program, endpoint, verb, extents_of(call.from(4)),
                      {{}, FiAddr{call.at(3)}, {call.at(2)}}, call.at(1), as_bytes(call.bytes));
    if (result == 0)
      request.reply.values = {endpoint.room_for_posts(sends(verb) ? Side::send : Side::receive)};
    return result;
  }

  int bind(Endpoint& endpoint, std::uint64_t id, std::uint64_t flags) const {
    if (const auto queue = find<CompletionQueue>(id)) return endpoint.bind(queue, flags);
    if (const auto vector = find<AddressVector>(id)) return endpoint.bind(vector, flags);
    if (const auto events = find<EventQueue>(id)) return endpoint.bind(events, flags);
    return -EINVAL;
  }

  std::int64_t use(const Request& request, AddressVector& vector) {
    const ProgramCall& call = request.call;
    if (call.name == names::av_remove) {
      std::vector<FiAddr> handles;
      for (const std::uint64_t value : call.from(1)) handles.push_back(FiAddr{value});
      const int result = vector.remove(handles);
      for (const FiAddr handle : handles) request.reply.values.push_back(raw(handle));
      return result;
    }
    return traced(vector.subject, call.name, [&] {
      if (call.name == "fi_av_bind") {
        const auto events = find<EventQueue>(call.at(1));
        return events ? vector.bind(events) : -EINVAL;
      }
      if (call.name != "fi_av_lookup") return -ENOSYS;
      std::array<std::uint8_t, SocketAddress::size> address{};
      std::size_t length = 0;
      const int result = vector.lookup(FiAddr{call.at(1)}, address, length);
      request.reply.values = {packed_address(address)};
      return result;
    });
  }

  /// The flags, the context and the addresses. Gives a handle for each, and then any errors.
  Task<std::int64_t> insert(Request request) {
    const auto vector = find<AddressVector>(request.call.at(0));
    if (!vector) co_return -EBADF;
    std::vector<SocketAddress> addresses;
    for (const std::uint64_t value : request.call.from(3))
      addresses.push_back({destination_for(static_cast<std::uint32_t>(value >> 16U)),
                           static_cast<std::uint16_t>(value)});
    const AddressVector::Inserted inserted =
        co_await vector->insert(std::move(addresses), request.call.at(1), request.call.at(2));
    for (const FiAddr handle : inserted.handles) request.reply.values.push_back(raw(handle));
    for (const int error : inserted.errors)
      request.reply.values.push_back(static_cast<std::uint64_t>(error));
    announce_events();
    co_return inserted.result;
  }

  /// The count and the timeout. Gives four values for each entry, the last from the list of
  /// sources.
  Task<std::int64_t> read_completions(Request request) {
    const ProgramCall& call = request.call;
    const auto queue = find<CompletionQueue>(call.at(0));
    if (!queue) co_return -EBADF;
    if (call.name == names::cq_readerr) {
      Completion entry;
      const int result = queue->readerr(entry);
      request.reply.values = {entry.context, static_cast<std::uint64_t>(entry.error)};
      co_return result;
    }
    std::vector<Completion> entries(std::min(call.at(1), max_forwarded_entries));
    std::vector<FiAddr> sources(entries.size(), addr_notavail);
    buffers_.before_read(*queue, entries.size());
    int result = 0;
    if (call.name == names::cq_read)
      result = queue->read(entries);
    else if (call.name == names::cq_readfrom)
      result = queue->readfrom(entries, sources);
    else
      result = co_await queue->sread(entries, timeout_of(call.at(2)));
    entries.resize(static_cast<std::size_t>(std::max(result, 0)));
    buffers_.after_read(entries);
    for (std::size_t index = 0; index < entries.size(); ++index)
      request.reply.values.insert(request.reply.values.end(),
                                  {entries[index].context, entries[index].flags,
                                   entries[index].length, raw(sources[index])});
    co_return result;
  }

  [[nodiscard]] bool has_entry(const EventQueue& queue) const {
    return queue.next_due().value_or(max_time) <= tracer_.now;
  }

  /// Wakes the readers of event queues, and has that done again when the next entry falls due.
  void announce_events() {
    event_readers_.wake_all();
    Time next = max_time;
    for (const auto& [id, entry] : handles_)
      if (const auto queue = find<EventQueue>(id); queue && !has_entry(*queue))
        next = std::min(next, queue->next_due().value_or(max_time));
    if (next != max_time) alarm_.wake_at(next);
  }

  /// Whether only to peek, and the timeout. Gives the context, the data and the error.
  Task<std::int64_t> read_event(Request request) {
    const ProgramCall& call = request.call;
    const auto queue = find<EventQueue>(call.at(0));
    if (!queue) co_return -EBADF;
    const Subject subject = handles_.at(call.at(0)).subject;
    tracer_.enter_call(subject, call.name);
    Wake wake = Wake::woken;
    if (call.name == "fi_eq_sread" && !timeout_of(call.at(2))) {
      const std::function<bool()> ready = [&] { return has_entry(*queue); };
      const WaitLimit limit{.interruptible = true};
      wake = co_await event_readers_.wait_for(device_.machine.scheduler, subject, "an event", ready,
                                              limit);
    }
    std::optional<EventQueue> peeked;
    EventQueue& source = call.at(1) == 0 ? *queue : peeked.emplace(*queue);
    EventQueue::Entry entry;
    int result = -EINTR;
    if (wake == Wake::woken)
      result = call.name == "fi_eq_readerr" ? source.readerr(entry) : source.read(entry);
    request.reply.values = {entry.context, entry.data, static_cast<std::uint64_t>(entry.error)};
    announce_events();
    tracer_.leave_call(subject, call.name, result);
    co_return result;
  }

  Device& device_;
  Tracer& tracer_;
  ProgramBuffers buffers_;
  std::map<std::uint64_t, Entry> handles_;
  std::map<std::string_view, unsigned> counts_;
  WaitQueue event_readers_;
  Timer alarm_;
};

}  // namespace

std::unique_ptr<Service> make_service(Device& device) {
  return std::make_unique<ProviderService>(device);
}

}  // namespace fabscope::usnic
