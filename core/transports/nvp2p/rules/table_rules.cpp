#include <algorithm>

#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/descriptors.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule table_contents{
    "nvp2p.table-contents", Severity::error, "A page table or DMA mapping has wrong contents",
    "It must have the version of the driver's profile, the GPU's page size, and an entry for each "
    "page of the range. The addresses must be aligned, distinct and inside the window."};

class TableRules final : public Judge {
 public:
  explicit TableRules(const Court& court) : Judge(court) {
    on(own(Action::sent).named(names::page_table), &Facts::pin_of_table, &TableRules::check_header);
    on(own(Action::sent).named(names::pages), &Facts::pin_of_table, &TableRules::check_pages);
    on(own(Action::sent).named(names::dma_mapping), &Facts::call_around,
       &TableRules::check_mapping);
    on(own(Action::returned), &Facts::call_ended_by, &TableRules::check_complete);
    on(Action::freed, [this](const Event& event) { filling_.erase(event.object); });
  }

 private:
  struct Filling {
    Seq get;
    std::vector<std::uint64_t> addresses;
  };

  static std::uint64_t entries_due(const PinRecord& pin) {
    return pages_in(pin.get.length, pin.get.gpu.page_bytes);
  }

  void require(const Event& event, const BitField& field, std::uint64_t due) {
    if (event.bytes.size() < field.offset + field.size)
      report(table_contents, event, "{} is missing", field.name);
    else if (field.get(event.bytes) != due)
      report(table_contents, event, "{} is {:#x}, not {:#x}", field.name, field.get(event.bytes),
             due);
  }

  void check_header(const Event& event, const PinRecord& pin) {
    require(event, page_table::version, page_table_version(pin.get.gpu.profile));
    require(event, page_table::page_size, pin.get.gpu.page_size_code);
    require(event, page_table::entries, entries_due(pin));
    filling_[event.object] = {pin.get.seq};
  }

  void check_mapping(const Event& event, const CallRecord& call) {
    const PinRecord* pin = facts_.pin_given_to(call);
    if (pin == nullptr) return;
    require(event, dma_mapping::version, dma_mapping_version);
    require(event, dma_mapping::page_size_type, call.gpu.page_size_code);
    require(event, dma_mapping::entries, entries_due(*pin));
  }

  void check_pages(const Event& event, const PinRecord& pin) {
    const WindowCreation* window = facts_.window(pin.window);
    const auto filling = filling_.find(event.object);
    if (window == nullptr || filling == filling_.end()) return;
    for (ByteView rest = event.bytes; rest.size() >= page::size; rest = rest.subspan(page::size)) {
      const std::uint64_t address = page::physical_address.get(rest);
      filling->second.addresses.push_back(address);
      if (address % pin.get.gpu.page_bytes != 0 || address - window->address >= window->size)
        report(table_contents, event, "{:#x} is not the start of a page of {}", address,
               state_.name(pin.window));
    }
  }

  void check_complete(const Event& event, const CallRecord& call) {
    const auto filling = std::ranges::find_if(
        filling_, [&](const auto& entry) { return entry.second.get == call.seq; });
    if (filling == filling_.end()) return;
    std::vector<std::uint64_t>& addresses = filling->second.addresses;
    std::ranges::sort(addresses);
    addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
    const PinRecord* pin = facts_.pin_with_block(filling->first);
    if (pin != nullptr && addresses.size() != entries_due(*pin))
      report(table_contents, {event.seq, pin->id}, call.gpu.id,
             "the table has {} distinct pages, not {}", addresses.size(), entries_due(*pin));
    filling_.erase(filling);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Filling> filling_;  ///< By table, until its get returns.
};

}  // namespace

RuleSet table_rules() { return {{&table_contents}, make_judge<TableRules>, transport_name}; }

}  // namespace fabscope::nvp2p
