#include <fmt/core.h>

#include <algorithm>

#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule table_contents{
    "nvp2p.table-contents", Severity::error, "A page table or DMA mapping has wrong contents",
    "It must have the version of the driver's profile, the GPU's page size, and an entry for each "
    "page of the range. The addresses must be aligned, distinct and inside the window."};

class TableRules final : public Check {
 public:
  using Check::Check;

  void see(const Event& event) override {
    if (event.action == Action::freed) filling_.erase(event.object);
    if (event.action == Action::returned) check_complete(event);
    if (event.action != Action::sent) return;
    if (event.name == names::dma_mapping) check_mapping(event);
    const PinRecord* pin = facts_.pin_with_block(event.object);
    if (pin == nullptr) return;
    if (event.name == names::page_table) check_header(event, *pin);
    if (event.name == names::pages) check_pages(event, *pin);
  }

 private:
  struct Filling {
    Seq get;
    std::vector<std::uint64_t> addresses;
  };

  static std::uint64_t entries_due(const PinRecord& pin) {
    const std::uint64_t page_bytes = pin.get.gpu.page_bytes;
    return pin.get.length / page_bytes + (pin.get.length % page_bytes != 0 ? 1 : 0);
  }

  void require(const Event& event, const BitField& field, std::uint64_t due) {
    if (event.bytes.size() < field.offset + field.size)
      judge_.report(table_contents, event, fmt::format("{} is missing", field.name));
    else if (field.get(event.bytes) != due)
      judge_.report(table_contents, event,
                    fmt::format("{} is {:#x}, not {:#x}", field.name, field.get(event.bytes), due));
  }

  void check_header(const Event& event, const PinRecord& pin) {
    require(event, page_table::version, page_table_version(pin.get.gpu.profile));
    require(event, page_table::page_size, pin.get.gpu.page_size_code);
    require(event, page_table::entries, entries_due(pin));
    filling_[event.object] = {pin.get.seq};
  }

  void check_mapping(const Event& event) {
    const CallRecord* call = facts_.call_of(event.thread);
    const PinRecord* pin = call == nullptr ? nullptr : facts_.pin_of(*call);
    if (pin == nullptr) return;
    require(event, dma_mapping::version, dma_mapping_version);
    require(event, dma_mapping::page_size_type, call->gpu.page_size_code);
    require(event, dma_mapping::entries, entries_due(*pin));
  }

  void check_pages(const Event& event, const PinRecord& pin) {
    const WindowRecord* window = facts_.window(pin.window);
    const auto filling = filling_.find(event.object);
    if (window == nullptr || filling == filling_.end()) return;
    for (ByteView rest = event.bytes; rest.size() >= page::size; rest = rest.subspan(page::size)) {
      const std::uint64_t address = page::physical_address.get(rest);
      filling->second.addresses.push_back(address);
      if (address % pin.get.gpu.page_bytes != 0 || address - window->address >= window->size)
        judge_.report(table_contents, event,
                      fmt::format("{:#x} is not the start of a page of {}", address,
                                  state_.name(pin.window)));
    }
  }

  void check_complete(const Event& event) {
    const CallRecord* call = facts_.call_ended_by(event);
    if (call == nullptr) return;
    const auto filling = std::ranges::find_if(
        filling_, [&](const auto& entry) { return entry.second.get == call->seq; });
    if (filling == filling_.end()) return;
    std::vector<std::uint64_t>& addresses = filling->second.addresses;
    std::ranges::sort(addresses);
    addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
    const PinRecord* pin = facts_.pin_with_block(filling->first);
    if (pin != nullptr && addresses.size() != entries_due(*pin))
      judge_.report(table_contents, {event.seq, pin->id}, call->gpu.id,
                    fmt::format("the table has {} distinct pages, not {}", addresses.size(),
                                entries_due(*pin)));
    filling_.erase(filling);
  }

  std::map<ObjectId, Filling> filling_;  ///< By table, until its get returns.
};

}  // namespace

CheckFamily table_rules() {
  return {
      {&table_contents}, make_check<TableRules>, {Action::freed, Action::returned, Action::sent}};
}

}  // namespace fabscope::nvp2p
