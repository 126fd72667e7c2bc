// What each post has to do: its result, and its descriptors.

#include <algorithm>

#include "core/scenario/errno_names.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule not_enabled{
    "usnic.not-enabled", Severity::error, "A request is posted before the endpoint is enabled",
    "Upstream follows a null pointer. The reference refuses with -FI_EOPBADSTATE. Bind a CQ for "
    "each direction and call fi_enable first."};
constexpr Rule bad_length{
    "usnic.bad-length", Severity::error,
    "A buffer is too short for the prefix, or too long for a descriptor",
    "In prefix mode, the first buffer and the length include 64 bytes for the provider; with "
    "fewer, upstream copies a negative length. A descriptor holds at most 16,383 bytes; upstream "
    "drops the higher bits. The reference refuses with -EINVAL and -EMSGSIZE."};
constexpr Rule too_many_buffers{
    "usnic.too-many-buffers", Severity::error, "A request needs more than 8 descriptors",
    "Upstream overruns an array on its stack: receives ignore iov_limit, and a lone size hint can "
    "give a limit above 8. In plain mode the header takes one. The reference refuses with "
    "-EINVAL."};
constexpr Rule bad_address{
    "usnic.bad-address", Severity::error, "A send names no live entry of an address vector",
    "Upstream takes the handle for a pointer. It may be FI_ADDR_NOTAVAIL from an insert that "
    "failed, removed already, or from another device. The reference refuses with -EINVAL."};
constexpr Rule over_limit{
    "usnic.over-limit", Severity::warning, "A send is refused with -ENOSPC",
    "It is injected but longer than inject_size, or has more buffers than iov_limit. Waiting does "
    "not help. In plain mode the negotiated iov_limit is one less than the hint."};
constexpr Rule no_credits{"usnic.no-credits", Severity::warning, "A post finds its ring full",
                          "Upstream does not check, and overwrites descriptors that the NIC has "
                          "yet to read. The reference refuses with -FI_EAGAIN. Credits return only "
                          "while the CQ is read; size_left tells how many posts are safe."};
constexpr Rule post_result{"usnic.post-result", Severity::error,
                           "A post gives the wrong result, or changes a ring though refused",
                           "The result follows from the mode, the operation, the length, the "
                           "negotiated iov_limit and the credits.",
                           Premise::honest_peers};
constexpr Rule wrong_descriptors{"usnic.descriptors", Severity::error,
                                 "A post writes other descriptors than its path has",
                                 "A copied send has one descriptor. Otherwise each buffer has one, "
                                 "and in plain mode the header another before them."};
constexpr Rule dma_range{
    "usnic.dma-range", Severity::error, "A descriptor reaches outside its buffer or slot",
    "The NIC would read or write memory that the caller did not give it. In prefix mode the first "
    "descriptor starts 22 bytes into the buffer, and has to be shorter by as much."};
constexpr Rule descriptor_flags{
    "usnic.descriptor-flags", Severity::error, "A descriptor has the wrong EOP, CQ_ENTRY or type",
    "Only a send's last descriptor has EOP, and CQ_ENTRY if the send is signalled. A receive is "
    "one descriptor of type 0, followed by type 1."};

struct Reach {
  std::uint64_t address;
  std::uint64_t size;
};

/// What the provider's documented behaviour makes of a call, credits aside.
struct Expected {
  std::int64_t result = 0;
  const Rule* rule = nullptr;  ///< That a refused caller broke.
  std::string reason;
  std::vector<Reach> reaches;
};

std::uint64_t deciding_flags(const EndpointFacts& endpoint, const Posting& call) {
  return call.verb == Verb::sendmsg ? *call.arguments.flags : endpoint.op_flags;
}

Expected expect_send(const EndpointFacts& endpoint, const Posting& call) {
  if (!call.destination)
    return {-EINVAL, &bad_address,
            fmt::format("{:#x} is no live address", *call.arguments.fi_addr)};
  const std::uint64_t payload = call.length() - endpoint.prefix;
  const bool injected =
      call.verb == Verb::inject || (deciding_flags(endpoint, call) & fi::inject) != 0;
  const bool may_copy = endpoint.prefix == 0 || call.verb != Verb::send || injected;
  const bool copied = may_copy && payload <= inject_size;
  if (call.buffers.size() > endpoint.wq.iov_limit && (endpoint.prefix != 0 || !copied))
    return {-ENOSPC, &over_limit,
            fmt::format("it has {} buffers, and iov_limit is {}", call.buffers.size(),
                        endpoint.wq.iov_limit)};
  if (injected && !copied)
    return {-ENOSPC, &over_limit,
            fmt::format("it injects {} bytes, and inject_size is {}", payload, inject_size)};

  const std::uint64_t slot =
      endpoint.copy_slots.address + (call.first + 1) % endpoint.wq.size * copy_slot_size;
  if (copied) return {.reaches = {{slot, header_size + payload}}};
  Expected expected;
  if (endpoint.prefix == 0) expected.reaches.push_back({slot, header_size});
  for (const Extent& buffer : call.buffers)
    expected.reaches.push_back({buffer.address, buffer.size});
  if (endpoint.prefix != 0)
    expected.reaches[0] = {call.buffers[0].address + prefix_padding,
                           call.buffers[0].size - prefix_padding};
  return expected;
}

Expected expect_receive(const EndpointFacts& endpoint, const Posting& call) {
  Expected expected;
  if (endpoint.prefix == 0)
    expected.reaches.push_back({endpoint.header_slots.address +
                                    call.first % endpoint.rq.size * prefix_size +
                                    (call.verb == Verb::recv ? prefix_padding : 0),
                                header_size});
  for (const Extent& buffer : call.buffers) {
    const std::uint64_t unused = expected.reaches.empty() ? prefix_padding : 0;
    expected.reaches.push_back({buffer.address + unused, buffer.size - unused});
  }
  return expected;
}

Expected expect(const EndpointFacts& endpoint, const Posting& call) {
  if (!endpoint.enabled) return {-fi::eopbadstate, &not_enabled, "the endpoint is not enabled"};
  const std::uint64_t first_size = call.buffers.empty() ? 0 : call.buffers[0].size;
  if (first_size < endpoint.prefix)
    return {-EINVAL, &bad_length,
            fmt::format("its first buffer has {} bytes, and the prefix needs {}", first_size,
                        endpoint.prefix)};
  Expected expected =
      sends(call.verb) ? expect_send(endpoint, call) : expect_receive(endpoint, call);
  if (expected.reaches.size() > max_sge)
    return {-EINVAL, &too_many_buffers,
            fmt::format("it needs {} descriptors", expected.reaches.size())};
  for (const Reach& reach : expected.reaches)
    if (reach.size > max_descriptor_length)
      return {-EMSGSIZE, &bad_length,
              fmt::format("one descriptor would have {} bytes", reach.size)};
  return expected;
}

class PostRules final : public Judge {
 public:
  explicit PostRules(const Court& court) : Judge(court) {
    on(own(Action::returned), &Facts::poster, &PostRules::check_post);
  }

 private:
  void check_flags(const Event& event, const EndpointFacts& endpoint, std::size_t index) const {
    const Posting& call = endpoint.post();
    const Descriptor& entry = call.descriptors[index];
    const bool last = index + 1 == call.descriptors.size();
    const bool signalled =
        call.verb != Verb::inject &&
        (!endpoint.selective || (deciding_flags(endpoint, call) & fi::completion) != 0);
    const bool right = sends(call.verb)
                           ? (wq::eop.get(entry) != 0) == last &&
                                 (wq::cq_entry.get(entry) != 0) == (last && signalled)
                           : rq::type.get(entry) == (index == 0 ? rq::only_sop : rq::not_sop);
    if (!right)
      report(descriptor_flags, event, endpoint.provider,
             "descriptor {} of {} of {} has the wrong flags", index + 1, call.descriptors.size(),
             call.name());
  }

  void check_descriptors(const Event& event, const EndpointFacts& endpoint,
                         std::span<const Reach> reaches) const {
    const Posting& call = endpoint.post();
    const ObjectId provider = endpoint.provider;
    if (call.descriptors.size() != reaches.size()) {
      report(wrong_descriptors, event, provider, "{} writes {} descriptors, not {}", call.name(),
             call.descriptors.size(), reaches.size());
      return;
    }
    for (std::size_t index = 0; index < reaches.size(); ++index) {
      // Both kinds of descriptor have these two at the same place.
      const Reach actual{wq::address.get(call.descriptors[index]),
                         wq::length.get(call.descriptors[index])};
      const Reach& due = reaches[index];
      const bool outside =
          actual.address < due.address || actual.address + actual.size > due.address + due.size;
      if (outside || actual.size != due.size)
        report(outside ? dma_range : wrong_descriptors, event, provider,
               "descriptor {} of {} has {} bytes at {:#x}, where {} at {:#x} are its own",
               index + 1, call.name(), actual.size, actual.address, due.size, due.address);
      check_flags(event, endpoint, index);
    }
  }

  void check_post(const Event& event, const EndpointFacts& endpoint) const {
    const Posting& call = endpoint.post();
    Expected expected = expect(endpoint, call);
    if (expected.result == 0 && result_of(event) == -EFAULT && facts_.reached_revoked)
      expected = {-EFAULT};
    const RingFacts& ring = endpoint.ring_for(call.verb);
    const bool reclaimable = !ring.postings.empty() && !ring.postings.front().signalled() &&
                             ring.postings.front().end() <= ring.fetched;
    // A post that is accepted without credits is for the rule on credits.
    if (expected.result == 0 && result_of(event) != 0 &&
        ring.credits() < std::ssize(expected.reaches) && !reclaimable)
      expected = {-EAGAIN, &no_credits,
                  fmt::format("it needs {} and has {} of the ring's {} credits",
                              expected.reaches.size(), ring.credits(), ring.size - 1)};

    const std::string what = fmt::format("{} on {}", call.name(), state_.name(endpoint.id));
    if (expected.rule != nullptr)
      report(*expected.rule, call.call, call.caller, "{} cannot be done: {}", what,
             expected.reason);
    if (result_of(event) != expected.result)
      report(post_result, event, endpoint.provider, "{} gives {}, not {}", what,
             result_text(result_of(event)), result_text(expected.result));
    else if (expected.result != 0 && !call.descriptors.empty())
      report(post_result, event, endpoint.provider, what + " is refused, but writes descriptors");
    else if (expected.result == 0)
      check_descriptors(event, endpoint, expected.reaches);
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet post_rules() {
  return {{&not_enabled, &bad_length, &too_many_buffers, &bad_address, &over_limit, &no_credits,
           &post_result, &wrong_descriptors, &dma_range, &descriptor_flags},
          make_judge<PostRules>,
          transport_name};
}

}  // namespace fabscope::usnic
