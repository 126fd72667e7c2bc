#include <cerrno>

#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

namespace fabscope::nvp2p {

constexpr Rule wrong_peer{"nvp2p.wrong-peer", Severity::error,
                          "A DMA mapping is released for another device than it was made for",
                          "The provider warns, and with an IOMMU unmaps in the wrong domain."};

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
constexpr Rule version_unchecked{
    "nvp2p.version-unchecked", Severity::error,
    "A page table is used before its version is checked",
    "A driver with another major version may lay the table out differently. Check "
    "NVIDIA_P2P_PAGE_TABLE_VERSION_COMPATIBLE first."};

class PointerRules final : public Judge {
 public:
  explicit PointerRules(const Court& court) : Judge(court) {
    const Interest called = own(Action::called);
    const Interest returned = own(Action::returned);
    on(called.named(names::free_page_table), &Facts::call_begun_by,
       &PointerRules::check_table_free);
    on(called.named(names::free_dma_mapping), &Facts::call_begun_by,
       &PointerRules::check_mapping_free);
    on(called.named(names::dma_unmap_pages), &Facts::call_begun_by, &PointerRules::check_peer);
    // What a call meets is only settled once it has waited for its lock.
    for (const auto name : {names::put_pages, names::put_pages_persistent})
      on(returned.named(name), &Facts::call_ended_by, &PointerRules::check_put);
    for (const auto name : {names::dma_map_pages, names::dma_unmap_pages})
      on(returned.named(name), &Facts::call_ended_by, &PointerRules::check_table_lives);
    on(own(Action::read), &Facts::pin_of_table, &PointerRules::check_read);
    on(machine_becomes(machine_state::finished), &PointerRules::check_leftovers);
  }

 private:
  /// What a client has done with a table or a mapping.
  struct Uses {
    std::uint64_t late_put_count = 0;
    std::uint64_t free_call_count = 0;
    bool version_read = false;
  };

  /// Of a pin, or of a mapping's block. They last about as long as the facts remember that.
  Uses& uses_of(ObjectId id) {
    if (uses_.size() > 2 * (facts_.pins().size() + facts_.mappings().size()))
      std::erase_if(uses_, [&](const auto& it) {
        return !facts_.pins().contains(it.first) && !facts_.mappings().contains(it.first);
      });
    return uses_[id];
  }

  void check_table_lives(const Event& event, const CallRecord& call) {
    const PinRecord* pin = facts_.pin_given_to(call);
    if (pin != nullptr && pin->table_freed != Seq::none)
      report(stale_table, event, "{} has the table of {}, which was freed at event {}", call.name,
             state_.name(pin->id), raw(pin->table_freed));
  }

  void check_peer(const Event& event, const CallRecord& call) {
    const MappingRecord* mapping = facts_.mapping_given_to(call);
    if (mapping != nullptr && call.pci_dev != 0 && call.pci_dev != mapping->map.pci_dev)
      report(wrong_peer, event, "the mapping was made for device {:#x}, and is released for {:#x}",
             *mapping->map.pci_dev, *call.pci_dev);
  }

  void check_table_free(const Event& event, const CallRecord& call) {
    if (const PinRecord* pin = facts_.pin_given_to(call))
      check_free(event, call, *pin, uses_of(pin->id).free_call_count++);
  }

  void check_mapping_free(const Event& event, const CallRecord& call) {
    const MappingRecord* mapping = facts_.mapping_given_to(call);
    const PinRecord* pin = mapping == nullptr ? nullptr : facts_.pin(mapping->pin);
    if (pin == nullptr) return;
    const bool unmapped = mapping->freed && call.gpu.profile == Profile::legacy;
    check_free(event, call, *pin, uses_of(mapping->block).free_call_count++ + (unmapped ? 1 : 0));
  }

  void check_free(const Event& event, const CallRecord& call, const PinRecord& pin,
                  std::uint64_t earlier_count) {
    if (pin.was_revoked() && earlier_count == 0) return;
    report(call.gpu.profile == Profile::legacy ? bad_free : needless_free, event,
           "{} is called {}for {}, which is {}", call.name, earlier_count == 0 ? "" : "again ",
           state_.name(pin.id), pin.state);
  }

  void check_put(const Event& event, const CallRecord& call) {
    const PinRecord* given = facts_.pin_given_to(call);
    if (given == nullptr) return;
    const PinRecord& pin = *given;
    const std::int64_t result = event.as<CallReturn>().result;
    // Those never looked at the table.
    if (result == -EIO || result == -enotsupp || call.flags != flags_default) return;
    if (pin.live() || pin.ending_call == call.seq) {
      if (const std::string problem = mismatch(call, pin); !problem.empty())
        report(put_mismatch, event, event.actor,
               fmt::format("{} {}{}", state_.name(pin.id), problem,
                           pin.live() ? ", and stays pinned" : ""),
               {pin.id});
    } else if (!pin.was_revoked() || call.name != names::put_pages || call.token != 0 ||
               uses_of(pin.id).late_put_count++ != 0) {
      report(stale_table, event, "{} with token {} has the table of {}, which was {} at event {}{}",
             call.name, *call.token, state_.name(pin.id), pin.state, raw(pin.ended),
             uses_of(pin.id).late_put_count > 1 ? " and has been put since" : "");
    } else if (call.gpu.profile == Profile::r515) {
      report(late_put, event, "{} was revoked at event {}, and release 515 would read its table",
             state_.name(pin.id), raw(pin.ended));
    }
  }

  [[nodiscard]] std::string mismatch(const CallRecord& put, const PinRecord& pin) const {
    if ((put.name == names::put_pages) != (pin.get.name == names::get_pages))
      return fmt::format("came from {}, but is given to {}", pin.get.name, put.name);
    if (put.token != pin.get.token)
      return fmt::format("was got with token {}, but is put with {}", *pin.get.token, *put.token);
    if (!pin.persistent && put.token == 0 && put.process != pin.get.process)
      return fmt::format("was got by {}, but is put by {}", state_.name(pin.get.process),
                         state_.name(put.process));
    return {};
  }

  void check_read(const Event& event, const PinRecord& pin) {
    if (event.actor == pin.get.gpu.id || std::exchange(uses_of(pin.id).version_read, true)) return;
    if (const std::uint64_t offset = event.as<MemoryAccess>().offset; offset != 0)
      report(version_unchecked, event, "the table of {} is read from offset {} before its version",
             state_.name(pin.id), offset);
  }

  void check_leftovers(const Event& /*event*/) {
    const auto owes = [&](const PinRecord* pin) {
      return pin != nullptr && pin->get.gpu.profile == Profile::legacy &&
             pin->state == names::revoked && !state_.is_halted(pin->get.gpu.id);
    };
    for (const auto& [id, pin] : facts_.pins())
      if (owes(&pin) && pin.table_freed == Seq::none)
        report(never_freed, {pin.ended, pin.table_block}, pin.get.actor,
               "the table of {} is never freed", state_.name(id));
    for (const auto& [block, mapping] : facts_.mappings())
      if (const PinRecord* pin = facts_.pin(mapping.pin); owes(pin) && !mapping.freed)
        report(never_freed, {pin->ended, block}, mapping.map.actor,
               "a DMA mapping of {} is never freed", state_.name(pin->id));
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Uses> uses_;
};

}  // namespace

RuleSet pointer_rules() {
  return {{&stale_table, &late_put, &put_mismatch, &bad_free, &needless_free, &never_freed,
           &wrong_peer, &version_unchecked},
          make_judge<PointerRules>,
          transport_name};
}

}  // namespace fabscope::nvp2p
