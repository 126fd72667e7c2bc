#include "transport.h"

#include <fmt/core.h>

#include <cerrno>

#include "core/scenario/core_operations.h"
#include "core/sim/links.h"

namespace fabscope::abacus {
namespace {

constexpr std::string_view transport_name = "abacus";

namespace message {
constexpr std::string_view layout = "abacus-message";
constexpr std::size_t size = 4;
constexpr BitField left{"abacus.left", 0};
constexpr BitField right{"abacus.right", 1};
constexpr BitField sum{"abacus.sum", 2, 2};
constexpr std::array fields{left, right, sum};
}  // namespace message

using Message = std::array<std::uint8_t, message::size>;

/// What a message's event says beside its bytes.
struct Exchange : TypedValues {
  field::Number<"abacus.ticket"> ticket;
};

constexpr std::string_view lost_carry = "abacus.lost-carry";
constexpr std::uint32_t slot_count = 2;

class Card final : public WriteTarget {
 public:
  Card(Machine& machine, Node& node, std::string_view name)
      : subject(machine.tracer.create(node.subject.in(transport_name), ObjectType::device,
                                      fmt::format("{}.card", name))),
        machine_(machine),
        ring_(create_ring(machine.tracer, subject, "requests", {slot_count})),
        head_(ring_, Action::produced, "head"),
        tail_(ring_, Action::consumed, "tail"),
        link_(machine.scheduler, fmt::format("{} pcie", name),
              {&node.power, subject.id, subject.id}) {}

  const Subject subject;

  /// The driver's side, which runs on the caller's thread.
  Task<std::int64_t> add(std::uint8_t left, std::uint8_t right) {
    const std::uint32_t ticket = head_.value();
    if (ticket - tail_.value() == slot_count) co_return -EAGAIN;
    Message request{};
    message::left.set(request, left);
    message::right.set(request, right);
    trace(Action::sent, "request", request, ticket);
    head_.advance(machine_.tracer);
    link_.post(*this, BusAddress{ticket}, request);
    while (!sums_.contains(ticket)) co_await waiters_.wait(machine_.scheduler, subject, "the sum");
    co_return sums_.extract(ticket).mapped();
  }

 private:
  /// The card's side, which runs when the posted write arrives.
  void land(BusAddress ticket, ByteView request) override {
    trace(Action::delivered, "request", request, raw(ticket));
    std::uint64_t sum = message::left.get(request) + message::right.get(request);
    if (machine_.has_defect(lost_carry)) sum &= 0xffU;
    Message answer{};
    std::ranges::copy(request, answer.begin());
    message::sum.set(answer, sum);
    trace(Action::sent, "answer", answer, raw(ticket));
    tail_.advance(machine_.tracer);
    sums_[raw(ticket)] = message::sum.get32(answer);
    waiters_.wake_all();
  }

  void trace(Action action, std::string_view name, ByteView bytes, std::uint64_t ticket) {
    machine_.tracer.emit(
        ring_, {.action = action, .name = name, .layout = message::layout, .bytes = bytes},
        Exchange{.ticket = ticket});
  }

  Machine& machine_;
  Subject ring_;
  RingPointer head_;
  RingPointer tail_;
  PostedLink link_;
  WaitQueue waiters_;
  std::map<std::uint64_t, std::uint32_t> sums_;
};

struct CardHandle final : Resource {
  static constexpr std::string_view type_name = "abacus.card";

  CardHandle(Machine& machine, Node& node, std::string_view name) : card(machine, node, name) {
    subject = card.subject;
  }
  Card card;
};

struct DeclareCard : Arguments {
  Node* node = take({.name = "on"});

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<CardHandle>(machine(), *node, name());
  }
};

struct Add : Arguments {
  CardHandle* handle = take({.name = "card"});
  std::uint8_t left = take({.name = "left", .max = UINT8_MAX, .usual_max = UINT8_MAX});
  std::uint8_t right = take({.name = "right", .max = UINT8_MAX, .usual_max = UINT8_MAX});

  Task<std::int64_t> run() const { return handle->card.add(left, right); }
};

std::vector<Operation> operations() {
  return {operation<DeclareCard>({.name = "abacus",
                                  .summary = "A card that adds",
                                  .makes = CardHandle::type_name,
                                  .actor_suffixes = ".card"}),
          operation<Add>({.name = "abacus.add",
                          .summary = "Give the sum of two bytes, or -EAGAIN if the card is busy",
                          .weight = 4})};
}

constexpr Rule wrong_sum{"abacus.wrong-sum", Severity::error,
                         "An answer is not the sum of its numbers",
                         "The sum of two bytes needs nine bits. Look for a lost carry."};

constexpr Interest own(Interest interest) { return interest.from(transport_name); }

/// The requests that a card has been sent and has not answered, by its ring and their tickets.
class Facts final : public Subscriber {
 public:
  struct Request {
    std::uint64_t left;
    std::uint64_t right;
  };

  explicit Facts(const Court& court) : Subscriber(court) {
    on(own(Action::sent).named("request"), &Facts::note_request);
    on(own(Action::sent).named("answer"),
       [this](const Event& event) { requests_.erase(key_of(event)); });
  }

  [[nodiscard]] const Request* request_of(const Event& event) const {
    return entry_or_null(requests_, key_of(event));
  }

 private:
  using Key = std::pair<ObjectId, std::uint64_t>;

  static Key key_of(const Event& event) { return {event.object, *event.as<Exchange>().ticket}; }

  void note_request(const Event& event) {
    // A capture from someone else can hold any bytes.
    if (event.bytes.size() == message::size)
      requests_[key_of(event)] = {message::left.get(event.bytes), message::right.get(event.bytes)};
  }

  std::map<Key, Request> requests_;
};

class SumRules final : public Judge {
 public:
  explicit SumRules(const Court& court) : Judge(court) {
    on(own(Action::sent).named("answer"), &Facts::request_of, &SumRules::check_sum);
  }

 private:
  void check_sum(const Event& event, const Facts::Request& request) const {
    if (event.bytes.size() != message::size) return;
    const std::uint64_t sum = message::sum.get(event.bytes);
    if (sum != request.left + request.right)
      report(wrong_sum, event, "{} + {} gives {}", request.left, request.right, sum);
  }
};

}  // namespace

Transport transport() {
  Layout layout = fixed_layout<message::fields, message::size>(
      message::layout, "A request or its answer", "abacus.left abacus.right abacus.sum");
  layout.fuzzed = true;
  return {.name = transport_name,
          .summary = "A card that adds two bytes",
          .operations = operations(),
          .layouts = {layout},
          .shapes = {shape_of<Exchange>},
          .rule_sets = {{{&wrong_sum}, make_judge<SumRules>, transport_name}},
          .defects = {{lost_carry, "The card drops the carry (invented)", transport_name}},
          .targets = {{.name = transport_name,
                       .summary = "Several threads that share a card",
                       .stages = {"node host\nabacus calc on host\nthread app on host\n"}}}};
}

}  // namespace fabscope::abacus
