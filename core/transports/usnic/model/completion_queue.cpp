#include "core/transports/usnic/model/completion_queue.h"

#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {

void trace_completion(Tracer& tracer, Subject about, const Completion& done,
                      std::uint64_t checksum) {
  Event event{.action = Action::delivered, .name = names::completion};
  event.set(CompletionEvent{.context = done.context,
                            .flags = done.flags,
                            .length = done.length,
                            .error = static_cast<std::uint64_t>(done.error),
                            .checksum = checksum,
                            .fi_addr = raw(done.source)});
  if ((done.flags & fi::recv) == 0) event.omit_from(&CompletionEvent::checksum);
  tracer.emit(about, std::move(event));
}

namespace {

/// `sread` sleeps for 1 µs, and then twice as long each time up to 5 ms. This is the first of its
/// polls that is at least `elapsed` after the call.
Time poll_after(Time elapsed) {
  constexpr Time longest_sleep = std::chrono::milliseconds(5);
  Time total{};
  for (Time pause = std::chrono::microseconds(1); pause < longest_sleep && total < elapsed;
       pause *= 2)
    total += pause;
  if (total >= elapsed) return total;
  return total + (elapsed - total + longest_sleep - Time(1)) / longest_sleep * longest_sleep;
}

}  // namespace

Opened<CompletionQueue> CompletionQueue::open(Device& device, std::string_view name,
                                              const Attributes& attributes) {
  // The first two would need group interrupts.
  if (attributes.wait == Wait::set || attributes.wait == Wait::fd) return {.error = -EINVAL};
  if (attributes.wait > Wait::fd) return {.error = -ENOSYS};
  if (attributes.size > max_cq_size) return {.error = -EINVAL};
  if (attributes.format > EntryFormat::data) return {.error = -ENOSYS};
  auto queue = std::make_shared<CompletionQueue>(device, name, attributes);
  device.open_objects.emplace(queue->subject.id, queue);
  return {std::move(queue)};
}

CompletionQueue::CompletionQueue(Device& owner, std::string_view name, const Attributes& attributes)
    : device(owner),
      subject(device.tracer.create(device.provider, ObjectType::resource, name)),
      attributes_(attributes) {
  if (attributes_.size == 0) attributes_.size = max_cq_size;
  if (attributes_.format == EntryFormat::unspec) attributes_.format = EntryFormat::context;
}

int CompletionQueue::add_binding() {
  if (closed_) return -EBADF;
  if (!writer_) {
    const std::uint32_t size = WorkRing::size_for(attributes_.size, smallest_cq_ring);
    memory_ = DmaArea::make(device.node, subject, "cq-ring", size * descriptor_size);
    if (!memory_.block) return -ENOMEM;
    const RingPlace ring{
        create_ring(device.tracer, subject, names::cq, {.slots = size, .start = device.age}),
        memory_.address, size, device.age};
    read_count_ = ring.start;
    last_color_ = read_count_ / size % 2;
    // Each slot still has the colour of the lap before its next.
    for (std::uint64_t number = read_count_; ring.start != 0 && number < read_count_ + size;
         ++number) {
      Descriptor old{};
      cq::color.set(old, number / size % 2);
      memory_.block->store(ring.wrap(number) * descriptor_size, old);
    }
    writer_ = std::make_unique<CompletionWriter>(device.nic, ring, readers_);
    head_ = {ring.subject, Action::consumed, "head", ring.start};
  }
  ++bind_count_;
  return 0;
}

CompletionWriter& CompletionQueue::attach(QueueNumber number, Side side, Endpoint& endpoint) {
  User& user = users_[number];
  user.by_side[raw(side)] = &endpoint;
  user.first_entry = writer_->entry_count();
  return *writer_;
}

std::optional<Descriptor> CompletionQueue::next_entry() const {
  if (!writer_) return std::nullopt;
  Descriptor entry{};
  memory_.block->load(writer_->ring().wrap(read_count_) * descriptor_size, entry);
  if (cq::color.get(entry) == last_color_) return std::nullopt;
  return entry;
}

std::optional<Completion> CompletionQueue::poll(const Descriptor& entry, bool with_source) {
  Tracer& tracer = device.tracer;
  const RingPlace& ring = writer_->ring();
  ring.trace(tracer, Action::delivered, cq::layout, ring.wrap(read_count_), entry);
  head_.advance(tracer);
  const auto user = users_.find(static_cast<QueueNumber>(cq::queue.get(entry)));
  const bool discarded = user == users_.end() || read_count_ < user->second.first_entry;
  ++read_count_;
  if (ring.wrap(read_count_) == 0 &&
      (read_count_ / ring.size != 2 || !device.machine.has_defect(defect::colour_sticks))) {
    last_color_ ^= 1U;
    tracer.set_state(ring.subject, last_color_ == 0 ? "last-color-0" : "last-color-1");
  }
  writer_->advance_head();
  if (discarded) return std::nullopt;

  const std::uint64_t type = cq::type.get(entry);
  Endpoint* endpoint =
      user->second.by_side[raw(type == cq::send_type ? Side::send : Side::receive)];
  if (endpoint != nullptr && endpoint->expects(entry))
    return endpoint->complete(entry, with_source);
  trace_completion(tracer, subject, {.error = fi::eother});
  return Completion{.error = fi::eother};
}

int CompletionQueue::drain(std::span<Completion> entries, bool with_source) {
  std::size_t count = 0;
  while (!latched_ && count < entries.size()) {
    const std::optional<Descriptor> entry = next_entry();
    if (!entry) break;
    const std::optional<Completion> completion = poll(*entry, with_source);
    if (completion && completion->error != 0)
      latched_ = Completion{.context = completion->context, .error = completion->error};
    else if (completion)
      entries[count++] = *completion;
  }
  return count == 0 && latched_ ? -fi::eavail : static_cast<int>(count);
}

int CompletionQueue::traced(std::string_view call, const std::function<int()>& body) {
  device.tracer.enter_call(subject, call);
  int result = -EBADF;
  if (!closed_) {
    const ActingAs acting(device.tracer, device.provider.id);
    result = body();
  }
  device.tracer.leave_call(subject, call, result);
  return result;
}

int CompletionQueue::read(std::span<Completion> entries) {
  return traced(names::cq_read, [&] {
    const int count = drain(entries, false);
    return count == 0 ? -EAGAIN : count;
  });
}

int CompletionQueue::readfrom(std::span<Completion> entries, std::span<FiAddr> sources) {
  if (attributes_.format != EntryFormat::context) return -ENOSYS;
  if (sources.size() < entries.size()) return -EINVAL;
  return traced(names::cq_readfrom, [&] {
    const int count = drain(entries, true);
    auto source = sources.begin();
    for (const Completion& entry : entries.first(static_cast<std::size_t>(std::max(count, 0))))
      if ((entry.flags & fi::recv) != 0) *source++ = entry.source;
    return count;
  });
}

int CompletionQueue::readerr(Completion& entry) {
  return traced(names::cq_readerr, [&] {
    const std::optional<Completion> error = std::exchange(latched_, std::nullopt);
    if (!error) return -EAGAIN;
    entry.context = error->context;
    entry.flags = 0;
    entry.error = error->error;
    return 1;
  });
}

Task<int> CompletionQueue::sread(std::span<Completion> entries, std::optional<Time> timeout) {
  if (attributes_.wait == Wait::none) co_return -EOPNOTSUPP;
  if (entries.empty()) co_return -EINVAL;
  Scheduler& scheduler = device.machine.scheduler;
  const Time& now = device.tracer.now;
  const Time start = now;
  WaitLimit limit{.interruptible = true};
  if (timeout) limit.deadline = start + poll_after(*timeout);
  const std::function<bool()> ready = [this] { return closed_ || !empty(); };
  while (!closed_) {
    const int result = read(entries);
    if (result != -EAGAIN || (limit.deadline && now >= *limit.deadline)) co_return result;
    // The empty polls are left out, so that a wait that never ends is seen as one.
    const Wake wake = co_await readers_.wait_for(scheduler, subject, "a completion", ready, limit);
    if (wake == Wake::interrupted) co_return -EINTR;
    const Time rest = start + poll_after(now - start) - now;
    if (wake == Wake::woken && rest > Time(0)) co_await sleep(scheduler, rest);
  }
  co_return -EBADF;
}

int CompletionQueue::close() {
  if (bind_count_ != 0) return -EBUSY;
  if (std::exchange(closed_, true)) return -EBADF;
  const ActingAs acting(device.tracer, device.provider.id);
  if (writer_) {
    device.nic.flush();
    device.tracer.destroy(writer_->ring().subject);
    writer_.reset();
    memory_.release(device.node);
  }
  readers_.wake_all();
  device.tracer.destroy(subject);
  device.open_objects.erase(subject.id);
  return 0;
}

}  // namespace fabscope::usnic
