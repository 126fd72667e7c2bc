#include <fmt/core.h>

#include <cerrno>

#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule stale_table{
    "nvp2p.stale-table", Severity::error, "A call is given a page table that is gone",
    "Upstream reads the freed table, or frees it again; the reference does neither. The one call "
    "that may get a revoked table is put_pages with token 0, once. The table of an ordinary pin "
    "can go during dma_map_pages or dma_unmap_pages, unless the memory cannot be freed then."};
constexpr Rule late_put{
    "nvp2p.late-put", Severity::warning, "A revoked pin is put on a driver that reads its table",
    "The put is allowed, and no client can rule it out, but release 515 reads the table that it "
    "has freed. The reference does not."};
constexpr Rule put_mismatch{
    "nvp2p.put-mismatch", Severity::error, "A put does not match its get",
    "It must be of the same kind and have the same token, and with token 0 an ordinary pin has to "
    "be put by the process that got it, not by a work queue or a child. Otherwise the put may "
    "report success while the pin stays, and the callback still comes."};
constexpr Rule bad_free{
    "nvp2p.bad-free", Severity::error, "A table or mapping is freed twice, or before it is revoked",
    "In the legacy profile free_page_table and free_dma_mapping really free. The reference refuses "
    "with -EINVAL."};
constexpr Rule needless_free{
    "nvp2p.needless-free", Severity::warning,
    "free_page_table or free_dma_mapping is called twice, or for a pin that is not revoked",
    "They do nothing in this profile, but a legacy driver would free the memory."};
constexpr Rule never_freed{
    "nvp2p.never-freed", Severity::error, "The table or mapping of a revoked pin is never freed",
    "In the legacy profile they belong to the client from the callback on, and it has to call "
    "free_page_table and free_dma_mapping."};
constexpr Rule wrong_peer{"nvp2p.wrong-peer", Severity::error,
                          "A DMA mapping is released for another device than it was made for",
                          "The provider warns, and with an IOMMU unmaps in the wrong domain."};
constexpr Rule version_unchecked{
    "nvp2p.version-unchecked", Severity::error,
    "A page table is used before its version is checked",
    "A driver with another major version may lay the table out differently. Check "
    "NVIDIA_P2P_PAGE_TABLE_VERSION_COMPATIBLE first."};

class PointerRules final : public Check {
 public:
  using Check::Check;

  void see(const Event& event) override {
    if (event.action == Action::read) check_read(event);
    if (event.action == Action::changed && event.transport != transport_name) check_leftovers();
    const CallRecord* call = facts_.call_ended_by(event);
    PinRecord* pin = call == nullptr ? nullptr : facts_.pin_of(*call);
    if (pin == nullptr) return;
    // What a call meets is only settled once it has waited for its lock.
    if (call->name == names::put_pages || call->name == names::put_pages_persistent)
      check_put(event, *call, *pin);
    if ((call->name == names::dma_map_pages || call->name == names::dma_unmap_pages) &&
        pin->table_freed != Seq::none)
      judge_.report(stale_table, event,
                    fmt::format("{} has the table of {}, which was freed at event {}", call->name,
                                state_.name(pin->id), raw(pin->table_freed)));
  }

  void see_call(const Event& event, const CallRecord& call) override {
    MappingRecord* mapping = facts_.mapping_of(call);
    if (call.name == names::free_page_table)
      if (PinRecord* pin = facts_.pin_of(call))
        check_free(event, call, *pin, pin->free_call_count++);
    if (mapping == nullptr) return;
    if (call.name == names::dma_unmap_pages && call.pci_dev != 0 &&
        call.pci_dev != mapping->map.pci_dev)
      judge_.report(wrong_peer, event,
                    fmt::format("the mapping was made for device {:#x}, and is released for {:#x}",
                                mapping->map.pci_dev, call.pci_dev));
    const PinRecord* pin = facts_.pin(mapping->pin);
    if (call.name != names::free_dma_mapping || pin == nullptr) return;
    const bool unmapped = mapping->freed && call.gpu.profile == Profile::legacy;
    check_free(event, call, *pin, mapping->free_call_count++ + (unmapped ? 1 : 0));
  }

 private:
  void check_free(const Event& event, const CallRecord& call, const PinRecord& pin,
                  std::uint64_t earlier_count) {
    if (pin.was_revoked() && earlier_count == 0) return;
    judge_.report(call.gpu.profile == Profile::legacy ? bad_free : needless_free, event,
                  fmt::format("{} is called {}for {}, which is {}", call.name,
                              earlier_count == 0 ? "" : "again ", state_.name(pin.id), pin.state));
  }

  void check_put(const Event& event, const CallRecord& call, PinRecord& pin) {
    const std::int64_t result = returned_value(event);
    // Those never looked at the table.
    if (result == -EIO || result == -enotsupp || call.flags != flags_default) return;
    if (pin.live() || pin.ending_call == call.seq) {
      if (const std::string problem = mismatch(call, pin); !problem.empty())
        judge_.report(put_mismatch, Evidence::of(event), event.actor,
                      fmt::format("{} {}{}", state_.name(pin.id), problem,
                                  pin.live() ? ", and stays pinned" : ""),
                      {pin.id});
    } else if (!pin.was_revoked() || call.name != names::put_pages || call.token != 0 ||
               pin.late_put_count++ != 0) {
      judge_.report(
          stale_table, event,
          fmt::format("{} with token {} has the table of {}, which was {} at event {}{}", call.name,
                      call.token, state_.name(pin.id), pin.state, raw(pin.ended),
                      pin.late_put_count > 1 ? " and has been put since" : ""));
    } else if (call.gpu.profile == Profile::r515) {
      judge_.report(late_put, event,
                    fmt::format("{} was revoked at event {}, and release 515 would read its table",
                                state_.name(pin.id), raw(pin.ended)));
    }
  }

  [[nodiscard]] std::string mismatch(const CallRecord& put, const PinRecord& pin) const {
    if ((put.name == names::put_pages) != (pin.get.name == names::get_pages))
      return fmt::format("came from {}, but is given to {}", pin.get.name, put.name);
    if (put.token != pin.get.token)
      return fmt::format("was got with token {}, but is put with {}", pin.get.token, put.token);
    if (!pin.persistent && put.token == 0 && put.process != pin.get.process)
      return fmt::format("was got by {}, but is put by {}", state_.name(pin.get.process),
                         state_.name(put.process));
    return {};
  }

  void check_read(const Event& event) {
    PinRecord* pin = facts_.pin_with_block(event.object);
    if (pin == nullptr || event.actor == pin->get.gpu.id || std::exchange(pin->version_read, true))
      return;
    if (event.values[memory_access::offset] != 0)
      judge_.report(version_unchecked, event,
                    fmt::format("the table of {} is read from offset {} before its version",
                                state_.name(pin->id), event.values[memory_access::offset]));
  }

  /// The run has finished.
  void check_leftovers() {
    const auto owes = [&](const PinRecord* pin) {
      return pin != nullptr && pin->get.gpu.profile == Profile::legacy &&
             pin->state == names::revoked && !state_.is_halted(pin->get.gpu.id);
    };
    for (const auto& [id, pin] : facts_.pins())
      if (owes(&pin) && pin.table_freed == Seq::none)
        judge_.report(never_freed, {pin.ended, pin.table_block}, pin.get.actor,
                      fmt::format("the table of {} is never freed", state_.name(id)));
    for (const auto& [block, mapping] : facts_.mappings())
      if (const PinRecord* pin = facts_.pin(mapping.pin); owes(pin) && !mapping.freed)
        judge_.report(never_freed, {pin->ended, block}, mapping.map.actor,
                      fmt::format("a DMA mapping of {} is never freed", state_.name(pin->id)));
  }
};

}  // namespace

CheckFamily pointer_rules() {
  return {{&stale_table, &late_put, &put_mismatch, &bad_free, &needless_free, &never_freed,
           &wrong_peer, &version_unchecked},
          make_check<PointerRules>,
          {Action::read, Action::changed, Action::returned}};
}

}  // namespace fabscope::nvp2p
