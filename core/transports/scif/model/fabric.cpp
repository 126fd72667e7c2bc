#include "core/transports/scif/model/fabric.h"

#include "core/base/input_error.h"

namespace fabscope::scif {

Fabric::Fabric(Machine& owner, Node& home, std::string_view name, const Options& settings)
    : machine(owner), options(settings) {
  Tracer& tracer = machine.tracer;
  subject = tracer.create(home.subject.in(transport_name), ObjectType::device, name);
  liar = tracer.create(subject, ObjectType::resource, fmt::format("{}.liar", name)).id;
  host_ = std::make_unique<Host>(*this, home, name);
  host_->load();
}

Card& Fabric::add_card(std::string_view name, const Card::Options& settings) {
  if (cards_.size() == max_cards)
    throw InputError("'{}': a SCIF host takes at most {} cards", name, max_cards);
  const auto id = static_cast<NodeId>(cards_.size() + 1);
  Card& card = *cards_.emplace_back(
      std::make_unique<Card>(*this, machine.add_node(name), id, name, settings));
  if (settings.boots) {
    ++first_boots_;
    host_->spawn("boot", boot_first(card));
  }
  return card;
}

Task<> Fabric::boot_first(Card& card) {
  co_await host_->boot(card);
  --first_boots_;
  booted_.wake_all();
}

Task<> Fabric::first_boot() {
  if (first_boots_ != 0)
    co_await booted_.wait_for(machine.scheduler, subject, "the cards to boot",
                              [this] { return first_boots_ == 0; });
}

void Fabric::wake_waiters() const {
  host_->wake_waiters();
  for (const auto& card : cards_) card->wake_waiters();
}

void Fabric::discard_tasks() {
  host_->discard_tasks();
  for (const auto& card : cards_) card->discard_tasks();
}

Card* Fabric::card(std::uint64_t node) const {
  return node >= 1 && node <= cards_.size() ? cards_[node - 1].get() : nullptr;
}

Driver* Fabric::driver(NodeId node) const {
  if (node == host_node) return host_.get();
  return card(raw(node));
}

Driver* Fabric::driver_on(const Node& node) const {
  for (const auto& card : cards_)
    if (&card->node == &node) return card.get();
  return &host_->node == &node ? host_.get() : nullptr;
}

std::shared_ptr<Wire> Fabric::wire(NodeId one, NodeId other) {
  std::shared_ptr<Wire>& current = wires_[std::minmax(one, other)];
  if (!current || current->cut) current = std::make_shared<Wire>(Wire{machine.next_serial()});
  return current;
}

}  // namespace fabscope::scif
