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
    trace(Action::sent, "request", request);
    head_.advance(machine_.tracer);
    link_.post(*this, BusAddress{ticket}, request);
    while (!sums_.contains(ticket)) co_await waiters_.wait(machine_.scheduler, subject, "the sum");
    co_return sums_.extract(ticket).mapped();
  }

 private:
  /// The card's side, which runs when the posted write arrives.
  void land(BusAddress ticket, ByteView request) override {
    trace(Action::delivered, "request", request);
    std::uint64_t sum = message::left.get(request) + message::right.get(request);
    if (machine_.has_defect(lost_carry)) sum &= 0xffU;
    Message answer{};
    std::ranges::copy(request, answer.begin());
    message::sum.set(answer, sum);
    trace(Action::sent, "answer", answer);
    tail_.advance(machine_.tracer);
    sums_[raw(ticket)] = message::sum.get32(answer);
    waiters_.wake_all();
  }

  void trace(Action action, std::string_view name, ByteView bytes) {
    machine_.tracer.emit(
        ring_, {.action = action, .name = name, .layout = message::layout, .bytes = bytes});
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
  explicit CardHandle(const Call& call) : card(*call.machine, call.node(0), call.name) {
    subject = card.subject;
  }
  Card card;
};

ResourcePtr declare_card(Call& call) { return std::make_shared<CardHandle>(call); }

Task<std::int64_t> add_numbers(Call& call) {
  co_return co_await call.handle<CardHandle>(0).card.add(static_cast<std::uint8_t>(call.number(1)),
                                                         static_cast<std::uint8_t>(call.number(2)));
}

std::vector<Operation> operations() {
  constexpr std::string_view card_type = "abacus.card";
  const auto byte = [](std::string_view name) {
    return Argument{.name = name, .max = UINT8_MAX, .usual_max = UINT8_MAX};
  };
  return {
      {.name = "abacus",
       .summary = "A card that adds",
       .arguments = {{.name = "on", .type = Argument::Type::handle, .words = handle_type::node}},
       .makes = card_type,
       .declare = declare_card,
       .actor_suffixes = ".card"},
      {.name = "abacus.add",
       .summary = "Give the sum of two bytes, or -EAGAIN if the card is busy",
       .arguments = {{.name = "card", .type = Argument::Type::handle, .words = card_type},
                     byte("left"),
                     byte("right")},
       .weight = 4,
       .run = add_numbers}};
}

constexpr Rule wrong_sum{"abacus.wrong-sum", Severity::error,
                         "An answer is not the sum of its numbers",
                         "The sum of two bytes needs nine bits. Look for a lost carry."};

class SumJudge final : public Judge {
 public:
  explicit SumJudge(const Court& court) : Judge(court, {Kind::message}) {}

  void judge(const Event& event) override {
    // A capture from someone else can hold any bytes.
    if (event.layout != message::layout || event.name != "answer" ||
        event.bytes.size() != message::size)
      return;
    const std::uint64_t left = message::left.get(event.bytes);
    const std::uint64_t right = message::right.get(event.bytes);
    const std::uint64_t sum = message::sum.get(event.bytes);
    if (sum != left + right)
      report(wrong_sum, event, fmt::format("{} + {} gives {}", left, right, sum));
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
          .rule_sets = {{{&wrong_sum}, make_judge<SumJudge>}},
          .defects = {{lost_carry, "The card drops the carry (invented)", transport_name}},
          .targets = {{.name = transport_name,
                       .summary = "Several threads that share a card",
                       .stages = {"node host\nabacus calc on host\nthread app on host\n"}}}};
}

}  // namespace fabscope::abacus
