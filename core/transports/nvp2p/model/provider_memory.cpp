// Contexts and memory, as applications make and end them.

#include <algorithm>
#include <cassert>
#include <cerrno>

#include "core/transports/nvp2p/model/provider.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

/// Allocations are whole pages, and whole units of 64 KiB.
std::uint64_t allocation_unit(PageSize page_size) {
  return std::max(bytes_in(page_size), bytes_in(PageSize::kib64));
}

bool overlaps(const Block& block, std::uint64_t address, std::uint64_t size) {
  return address < block.address() + block.size() && block.address() < address + size;
}

}  // namespace

Task<int> Provider::create_context(ObjectId process, Link link, std::string_view name,
                                   ContextPtr& context) {
  return traced({.action = Action::called, .name = names::create_context},
                locked([=, this, &context] { return add_context(process, link, name, context); }));
}

int Provider::add_context(ObjectId process, Link link, std::string_view name, ContextPtr& context) {
  if ((link == Link::proprietary && options.profile == Profile::current) ||
      (link == Link::nvlink && !options.coherent))
    return -enotsupp;
  context = std::make_shared<Context>();
  context->token = Token{++token_count_};
  context->process = process;
  context->link = link;
  context->subject =
      tracer_.emit_new(subject, {.action = Action::created, .name = name},
                       P2pObjectCreation{.token = token_count_, .process = process, .link = link});
  contexts_.emplace(context->token, context);
  return 0;
}

int Provider::add_va_space(Context& context) {
  if (context.va_space_count == Context::max_va_spaces) return -ENOSPC;
  return static_cast<int>(raw(Context::first_va_space) + context.va_space_count++);
}

Task<int> Provider::destroy_context(const ContextPtr& context) {
  return traced(call_event(names::destroy_context, TokenCall{.token = raw(context->token)}),
                locked(close(context)));
}

Task<int> Provider::close(ContextPtr context) {
  if (!context->subject.exists()) co_return -EINVAL;
  co_await tear_down(context);
  tracer_.destroy(std::exchange(context->subject, {}));
  co_return 0;
}

Task<int> Provider::tear_down(ContextPtr context) {
  if (context->closed) co_return 0;
  for (const AllocationPtr& allocation : allocations_of(*context)) co_await withdraw(allocation);
  co_await call_back(context->on_destroy, names::destroy_callback);
  remove(context->on_destroy, names::destroy_callback);
  context->closed = true;
  contexts_.erase(context->token);
  tracer_.halt(context->subject, "closed");
  exit_waiters_.wake_all();
  co_return 0;
}

void Provider::begin_exit(ObjectId process) {
  for (const auto& [token, context] : contexts_)
    if (context->process == process && std::ranges::find(exiting_, context) == exiting_.end())
      exiting_.push_back(context);
  if (!exiting_.empty() && !worker_.running()) worker_.start(close_files());
}

Task<> Provider::close_files() {
  for (; !exiting_.empty(); exiting_.pop_front()) {
    const TokenCall arguments{.token = raw(exiting_.front()->token)};
    co_await traced(call_event(names::close_file, arguments), locked(tear_down(exiting_.front())));
  }
}

Task<> Provider::await_exit(ContextPtr context) {
  while (!context->closed)
    co_await exit_waiters_.wait(machine.scheduler, worker_.subject(), "teardown");
}

Task<int> Provider::allocate(const ContextPtr& context, const MemoryRequest& request,
                             AllocationPtr& allocation) {
  return traced(
      call_event(names::allocate, MemoryCall{.token = raw(context->token),
                                             .address = raw(request.address),
                                             .length = request.size}),
      locked([=, this, &allocation] { return add_allocation(context, request, allocation); }));
}

int Provider::add_allocation(const ContextPtr& context, const MemoryRequest& request,
                             AllocationPtr& allocation) {
  const std::uint64_t unit = allocation_unit(options.page_size);
  if (context->closed || !context->has(request.va_space) || request.size == 0 ||
      raw(request.address) % unit != 0 || request.address >= end_of_addresses)
    return -EINVAL;
  if (request.size > max_allocation_size) return -ENOMEM;
  const std::uint64_t size = round_up(request.size, unit);
  UsedRanges& used = used_addresses_[context->process];
  const std::uint64_t address = request.address == GpuAddress{}
                                    ? used.first_fit(raw(first_address), size)
                                    : raw(request.address);
  if (address + size > raw(end_of_addresses)) return -ENOMEM;
  for (const Allocation* other : allocations_near(address, size))
    if (other->context == context && other->va_space == request.va_space &&
        overlaps(*other->block, address, size))
      return -EINVAL;
  BlockPtr block = node.memory.allocate_at(subject, request.name, address, size);
  if (!block) return -ENOMEM;
  allocation = std::make_shared<Allocation>();
  allocation->subject = block->subject();
  allocation->name = request.name;
  allocation->block = std::move(block);
  allocation->context = context;
  allocation->va_space = request.va_space;
  allocations_.emplace(allocation->address(), allocation);
  allocation_index_.add(address, size, allocation.get());
  used.add(address, size);
  return 0;
}

std::vector<Allocation*> Provider::allocations_near(std::uint64_t address,
                                                    std::uint64_t size) const {
  std::vector<Allocation*> found;
  allocation_index_.find_near(address, size, found);
  std::ranges::sort(found, {},
                    [](const Allocation* it) { return std::pair(it->address(), it->subject.id); });
  return found;
}

std::vector<AllocationPtr> Provider::allocations_of(const Context& context) const {
  std::vector<AllocationPtr> found;
  for (const auto& [address, allocation] : allocations_)
    if (allocation->context.get() == &context && !allocation->freed) found.push_back(allocation);
  return found;
}

Task<int> Provider::free(const AllocationPtr& allocation) {
  return traced(call_event(names::free, MemoryCall{.token = raw(allocation->context->token),
                                                   .address = raw(allocation->address()),
                                                   .length = allocation->block->size()}),
                locked(withdraw(allocation)));
}

Task<int> Provider::withdraw(AllocationPtr allocation) {
  if (allocation->freed) co_return -EINVAL;
  co_await revoke_pins(allocation);
  allocation->freed = true;
  const Block& block = *allocation->block;
  allocation_index_.remove(block.address(), block.size(), allocation.get());
  used_addresses_[allocation->context->process].remove(block.address(), block.size());
  for (const PinPtr& pin : allocation->pins) tracer_.set_state(pin->subject, names::orphaned);
  release_if_unused(*allocation);
  co_return 0;
}

void Provider::release_if_unused(Allocation& allocation) {
  if (!allocation.freed || !allocation.pins.empty()) return;
  node.memory.free(*allocation.block);
  allocation.end();
  const auto [first, last] = allocations_.equal_range(allocation.address());
  const auto found =
      std::find_if(first, last, [&](const auto& it) { return it.second.get() == &allocation; });
  assert(found != last);
  allocations_.erase(found);
}

}  // namespace fabscope::nvp2p
