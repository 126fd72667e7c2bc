#include "core/transports/usnic/hosted/service.h"

#include <algorithm>
#include <variant>

#include "core/base/text.h"
#include "core/transports/usnic/hosted/calls.h"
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

using Sockaddr = std::array<std::uint8_t, SocketAddress::size>;

calls::PackedAddress packed_address(ByteView sockaddr) {
  return {.address = read_big_endian(sockaddr.subspan(4, 4)) << 16U |
                     read_big_endian(sockaddr.subspan(2, 2))};
}

std::vector<ProgramBuffers::Extent> extents_of(std::span<const calls::Extent> given) {
  std::vector<ProgramBuffers::Extent> extents(given.size());
  std::ranges::transform(given, extents.begin(), [](const calls::Extent& it) {
    return ProgramBuffers::Extent{it.address, it.size, static_cast<ObjectId>(*it.region)};
  });
  return extents;
}

std::optional<Time> timeout_of(int milliseconds) {
  if (milliseconds < 0) return std::nullopt;
  return std::chrono::milliseconds(milliseconds);
}

class ProviderService final : public Service {
 public:
  explicit ProviderService(Device& device)
      : device_(device),
        tracer_(device.tracer),
        buffers_(device),
        alarm_(device.machine.scheduler, device.nic.name + " arp", device.nic.placement,
               [this] { announce_events(); }) {
    using Self = ProviderService;
    on<calls::GetInfo>(&Self::getinfo);
    on_open<calls::OpenEndpoint>(&Self::open_endpoint);
    on_open<calls::OpenCq>(&Self::open_queue);
    on_open<calls::OpenAv>(&Self::open_vector);
    on_open<calls::OpenEq>(&Self::open_events);
    on_open<calls::RegisterMemory>(&Self::register_memory);
    set_leeway<calls::RegisterMemory>({"registration", {Perturbation::no_memory}});
    on<calls::Close>([this](const calls::Close& call) { return close(call.object); });

    on_traced<calls::BindEndpoint, Endpoint>(&Self::bind_endpoint);
    on_traced<calls::Enable, Endpoint>([](const auto&, Endpoint& it) { return it.enable(); });
    on_traced<calls::GetName, Endpoint>(&Self::getname);
    on_size_left<calls::RxSizeLeft>(&Endpoint::rx_size_left);
    on_size_left<calls::TxSizeLeft>(&Endpoint::tx_size_left);
    on_post<calls::Recv>(Verb::recv);
    on_post<calls::Recvv>(Verb::recvv);
    on_post<calls::Recvmsg>(Verb::recvmsg);
    on_post<calls::Send>(Verb::send);
    on_post<calls::Sendv>(Verb::sendv);
    on_post<calls::Sendmsg>(Verb::sendmsg);
    on_post<calls::Inject>(Verb::inject);

    on_traced<calls::BindAv, AddressVector>(&Self::bind_vector);
    on_traced<calls::LookUpAddress, AddressVector>(&Self::look_up);
    on_object<calls::InsertAddresses, AddressVector>(&Self::insert);
    on_object<calls::RemoveAddresses, AddressVector>(&Self::remove);

    on_cq_read<calls::CqRead>();
    on_cq_read<calls::CqReadFrom>();
    on_cq_read<calls::CqSread>();
    on_object<calls::CqReadError, CompletionQueue>(&Self::read_error);
    on_object<calls::EqRead, EventQueue>(&Self::read_event<calls::EqRead>);
    on_object<calls::EqSread, EventQueue>(&Self::read_event<calls::EqSread>);
    on_object<calls::EqReadError, EventQueue>(&Self::read_event<calls::EqReadError>);
    on_empty_poll<calls::EqRead>(&Self::peek_events<calls::EqRead>);
    on_empty_poll<calls::EqSread>(&Self::peek_events<calls::EqSread>);
  }

  void set_link(bool is_up) override { device_.nic.plug.is_down = !is_up; }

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
  template <class T>
  [[nodiscard]] std::shared_ptr<T> find(std::uint64_t id) const {
    const auto found = handles_.find(id);
    const auto* object =
        found == handles_.end() ? nullptr : std::get_if<std::shared_ptr<T>>(&found->second.object);
    return object == nullptr ? nullptr : *object;
  }

  std::int64_t keep(const HostedProgram& owner, Subject subject, Object object) {
    handles_.emplace(raw(subject.id), Entry{owner.id, subject, std::move(object)});
    return static_cast<std::int64_t>(subject.id);
  }
  template <class T>
  std::int64_t keep(const HostedProgram& owner, const Opened<T>& opened) {
    return opened.object ? keep(owner, opened.object->subject, opened.object) : opened.error;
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

  template <class Call>
  void on_open(auto handler) {
    on<Call>([this, body = bound(handler)](const ServiceRequest<Call>& request) {
      return traced(device_.provider, Call::name, [&] { return body(request); });
    });
  }

  /// Calls `handler(request, object)`, if the call names a `T`.
  template <class Call, class T>
  void on_object(auto handler) {
    on<Call>(
        [this, body = bound(handler)](const ServiceRequest<Call>& request) -> Task<std::int64_t> {
          const std::shared_ptr<T> object = find<T>(request.object);
          co_return object ? co_await as_task(body(request, *object)) : -EBADF;
        });
  }

  template <class Call, class T>
  void on_traced(auto handler) {
    on_object<Call, T>([this, body = bound(handler)](const auto& request, T& object) {
      return traced(object.subject, Call::name, [&] { return body(request, object); });
    });
  }

  template <class Call>
  void on_size_left(int (Endpoint::*ask)()) {
    on_object<Call, Endpoint>([ask](const auto& request, Endpoint& endpoint) {
      request.reply.fruitless = true;
      return (endpoint.*ask)();
    });
  }

  template <class Call>
  void on_post(Verb verb) {
    assert(verb_names[raw(verb)] == Call::name);
    on_object<Call, Endpoint>([this, verb](const ServiceRequest<Call>& request,
                                           Endpoint& endpoint) {
      perturb_send(request.program, request.call);
      const int result = buffers_.post(request.program, endpoint, verb, extents_of(request.tail()),
                                       {{}, FiAddr{*request.destination}, {request.context}},
                                       request.flags, as_bytes(request.call.bytes));
      if (result == 0)
        request.answer(
            {.posts = endpoint.room_for_posts(sends(verb) ? Side::send : Side::receive)});
      return result;
    });
    if (!sends(verb)) return;
    on_leeway<Call>([this, verb](const ProgramCall& call) {
      using enum Perturbation;
      const auto post = call.values.as<Call>();
      Leeway leeway{"datagram", {late_datagram, lost_request, link_down, death}};
      // Nothing would tell the program when it may close the endpoint after a silent one.
      if (const auto endpoint = find<Endpoint>(post.object);
          endpoint && endpoint->is_signalled(verb, post.flags))
        leeway.choices.push_back(late_transfer);
      return leeway;
    });
  }

  void perturb_send(const HostedProgram& program, const ProgramCall& call) {
    program.holds->aim_at_packets(call);
    if (call.perturbation != Perturbation::late_transfer) return;
    ++pause_count_;
    device_.nic.set_paused(true);
    program.holds->begin(call, [this] { device_.nic.set_paused(--pause_count_ != 0); });
  }

  template <class Call>
  void on_cq_read() {
    on_object<Call, CompletionQueue>(&ProviderService::read_completions<Call>);
    on_empty_poll<Call>(&ProviderService::peek_completions<Call>);
  }

  [[nodiscard]] std::uint32_t destination_for(std::uint32_t ip) const {
    return device_.network.destination_for(device_.nic.plug, ip);
  }

  std::int64_t getinfo(const ServiceRequest<calls::GetInfo>& request) {
    Info hints = read_info(request.call.bytes);
    if (Switch::is_loopback(hints.src_addr.ip)) hints.src_addr.ip = device_.facts.ip;
    hints.dest_addr.ip = destination_for(hints.dest_addr.ip);
    const Info* given = request.has_hints ? &hints : nullptr;
    Info info;
    const int result = device_.getinfo(Version{*request.version}, given, info);
    if (given == nullptr) {
      // The node and service of a call without hints.
      info.src_addr.port = hints.src_addr.port;
      info.dest_addr = hints.dest_addr;
      info.dest_addrlen = hints.dest_addrlen;
    }
    request.reply.bytes = write_info(info);
    return result;
  }

  std::int64_t open_endpoint(const ServiceRequest<calls::OpenEndpoint>& request) {
    Info info = read_info(request.call.bytes);
    const Opened<Endpoint> opened = Endpoint::open(device_, next_name("ep"), info);
    if (opened.object) request.answer({.size = opened.object->prefix()});
    return keep(request.program, opened);
  }

  std::int64_t open_queue(const ServiceRequest<calls::OpenCq>& request) {
    const auto small = [](std::uint64_t value) {
      return std::min<std::uint64_t>(value, UINT8_MAX);
    };
    return keep(request.program,
                CompletionQueue::open(
                    device_, next_name("cq"),
                    {request.size, static_cast<CompletionQueue::EntryFormat>(small(request.format)),
                     static_cast<CompletionQueue::Wait>(small(request.wait))}));
  }

  std::int64_t open_vector(const ServiceRequest<calls::OpenAv>& request) {
    return keep(request.program,
                AddressVector::open(device_, next_name("av"),
                                    {request.type, request.flags, request.rx_ctx_bits,
                                     request.shared, Version{*request.version}}));
  }

  std::int64_t open_events(const ServiceRequest<calls::OpenEq>& request) {
    return keep(request.program,
                tracer_.create(device_.provider, ObjectType::resource, next_name("eq")),
                std::make_shared<EventQueue>(tracer_));
  }

  std::int64_t register_memory(const ServiceRequest<calls::RegisterMemory>& request) {
    return keep(request.program, buffers_.register_memory(
                                     request.program, extents_of(request.tail()), request.flags));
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
        subject, calls::Close::name, [&] { return std::visit(close_object, found->second.object); },
        Action::closing);
    if (result == 0) handles_.erase(found);
    return result;
  }

  static int getname(const ServiceRequest<calls::GetName>& request, Endpoint& endpoint) {
    Sockaddr address{};
    std::size_t length = 0;
    const int result = endpoint.getname(address, length);
    request.answer(packed_address(address));
    return result;
  }

  int bind_endpoint(const calls::BindEndpoint& call, Endpoint& endpoint) const {
    if (const auto queue = find<CompletionQueue>(call.bound))
      return endpoint.bind(queue, call.flags);
    if (const auto vector = find<AddressVector>(call.bound))
      return endpoint.bind(vector, call.flags);
    if (const auto events = find<EventQueue>(call.bound)) return endpoint.bind(events, call.flags);
    return -EINVAL;
  }

  int bind_vector(const calls::BindAv& call, AddressVector& vector) const {
    const auto events = find<EventQueue>(call.events);
    return events ? vector.bind(events) : -EINVAL;
  }

  static int look_up(const ServiceRequest<calls::LookUpAddress>& request, AddressVector& vector) {
    Sockaddr address{};
    std::size_t length = 0;
    const int result = vector.lookup(FiAddr{*request.fi_addr}, address, length);
    request.answer(packed_address(address));
    return result;
  }

  static int remove(const ServiceRequest<calls::RemoveAddresses>& request, AddressVector& vector) {
    std::vector<FiAddr> handles;
    for (const calls::AddressEntry& entry : request.tail())
      handles.push_back(FiAddr{*entry.fi_addr});
    const int result = vector.remove(handles);
    for (const FiAddr handle : handles) request.answer({.fi_addr = raw(handle)});
    return result;
  }

  Task<std::int64_t> insert(const ServiceRequest<calls::InsertAddresses>& request,
                            AddressVector& vector) {
    std::vector<SocketAddress> addresses;
    for (const calls::PackedAddress& it : request.tail())
      addresses.push_back({destination_for(static_cast<std::uint32_t>(it.address >> 16U)),
                           static_cast<std::uint16_t>(*it.address)});
    const auto [result, handles, errors] =
        co_await vector.insert(std::move(addresses), request.flags, request.context);
    for (std::size_t index = 0; index < handles.size(); ++index)
      request.answer({.fi_addr = raw(handles[index]), .error = errors.empty() ? 0 : errors[index]});
    announce_events();
    co_return result;
  }

  static int read_error(const ServiceRequest<calls::CqReadError>& request, CompletionQueue& queue) {
    Completion entry;
    const int result = queue.readerr(entry);
    request.answer({.context = entry.context, .error = entry.error});
    return result;
  }

  template <class Call>
  Task<std::int64_t> read_completions(const ServiceRequest<Call>& request, CompletionQueue& queue) {
    std::vector<Completion> entries(std::min(*request.count, max_forwarded_entries));
    std::vector<FiAddr> sources(entries.size(), addr_notavail);
    buffers_.before_read(queue, entries.size());
    int result = 0;
    if constexpr (std::is_same_v<Call, calls::CqRead>)
      result = queue.read(entries);
    else if constexpr (std::is_same_v<Call, calls::CqReadFrom>)
      result = queue.readfrom(entries, sources);
    else
      result = co_await queue.sread(entries, timeout_of(request.timeout));
    entries.resize(static_cast<std::size_t>(std::max(result, 0)));
    buffers_.after_read(entries);
    for (std::size_t index = 0; const Completion& entry : entries)
      request.answer({.context = entry.context,
                      .flags = entry.flags,
                      .length = entry.length,
                      .source = raw(sources[index++])});
    co_return result;
  }

  template <class Call>
  [[nodiscard]] std::optional<EmptyPoll> peek_completions(const Call& call) const {
    const auto queue = find<CompletionQueue>(call.object);
    if (!queue || !queue->empty()) return std::nullopt;
    EmptyPoll empty{-EAGAIN, queue->subject, "a completion"};
    if constexpr (std::is_same_v<Call, calls::CqReadFrom>) {
      if (queue->attributes().format != CompletionQueue::EntryFormat::context) return std::nullopt;
      empty.result = 0;
    } else if constexpr (std::is_same_v<Call, calls::CqSread>) {
      empty.timeout = timeout_of(call.timeout);
      if (!empty.timeout || queue->attributes().wait == CompletionQueue::Wait::none ||
          call.count == 0)
        return std::nullopt;
    }
    return empty;
  }

  template <class Call>
  [[nodiscard]] std::optional<EmptyPoll> peek_events(const Call& call) const {
    constexpr bool waits = std::is_same_v<Call, calls::EqSread>;
    const std::optional<Time> timeout = waits ? timeout_of(call.timeout) : std::nullopt;
    const auto events = find<EventQueue>(call.object);
    if (!events || has_entry(*events) || (waits && !timeout)) return std::nullopt;
    return EmptyPoll{-EAGAIN, handles_.at(call.object).subject, "an event", timeout};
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

  template <class Call>
  Task<std::int64_t> read_event(const ServiceRequest<Call>& request, EventQueue& queue) {
    const Subject subject = handles_.at(request.object).subject;
    tracer_.enter_call(subject, Call::name);
    Wake wake = Wake::woken;
    if (std::is_same_v<Call, calls::EqSread> && !timeout_of(request.timeout))
      wake = co_await event_readers_.wait_for(device_.machine.scheduler, subject, "an event",
                                              [&] { return has_entry(queue); },
                                              {.interruptible = true});
    std::optional<EventQueue> peeked;
    EventQueue& source = request.peek ? peeked.emplace(queue) : queue;
    EventQueue::Entry entry;
    int result = -EINTR;
    if (wake == Wake::woken)
      result =
          std::is_same_v<Call, calls::EqReadError> ? source.readerr(entry) : source.read(entry);
    request.answer({.context = entry.context, .data = entry.data, .error = entry.error});
    announce_events();
    tracer_.leave_call(subject, Call::name, result);
    co_return result;
  }

  Device& device_;
  Tracer& tracer_;
  ProgramBuffers buffers_;
  std::map<std::uint64_t, Entry> handles_;
  std::map<std::string_view, unsigned> counts_;
  WaitQueue event_readers_;
  Timer alarm_;
  unsigned pause_count_ = 0;  ///< Of the sends that are held back.
};

}  // namespace

std::unique_ptr<Service> make_service(Device& device) {
  return std::make_unique<ProviderService>(device);
}

}  // namespace fabscope::usnic
