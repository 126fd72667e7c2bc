#include "core/rules/general/rules.h"

namespace fabscope {
namespace {

constexpr Rule unmap_mismatch{
    "mapping.unmap-mismatch", Severity::error,
    "Memory is unmapped with another address, size or direction than it was mapped with",
    "The DMA API requires the same three values. With an IOMMU or bounce buffers, a wrong size "
    "leaks address space or leaves data unsynchronised. A common cause is a length field that "
    "changed between map and unmap."};
constexpr Rule not_mapped{
    "mapping.not-mapped", Severity::error, "Memory is unmapped twice, or without being mapped",
    "The address may by now belong to another mapping, which this call would tear down."};
constexpr Rule stale_dma{
    "mapping.stale-dma", Severity::error, "A device reaches an address that is not mapped",
    "The mapping was released while the device still had work on it, or never existed. An IOMMU "
    "faults; without one, the device reads or corrupts whatever lies there now. An address that "
    "came from a pin is stale once that pin has ended, even if the page is mapped for another.",
    Premise::honest_peers};
constexpr Rule dma_out_of_bounds{"mapping.out-of-bounds", Severity::error,
                                 "A DMA runs past the end of its mapping",
                                 "A descriptor gives a greater length than was mapped."};
constexpr Rule dma_direction{"mapping.direction", Severity::error,
                             "A DMA goes against the direction of its mapping",
                             "The device reads memory mapped from_device, or writes memory mapped "
                             "to_device. An IOMMU refuses that, and bounce buffers lose the data."};

class MappingRules final : public Judge {
 public:
  explicit MappingRules(const Court& court) : Judge(court) {
    on(Action::unmapped, &MappingRules::locate, &MappingRules::check_unmap);
    on({Action::dma_read, Action::dma_write}, &MappingRules::locate, &MappingRules::check_dma);
  }

 private:
  /// Null if the event reaches no live mapping. One made before the trace began cannot be judged.
  [[nodiscard]] std::optional<const MappingState*> locate(const Event& event) const {
    if (state_.is_dead(event.object)) return nullptr;
    const Object* object = state_.find(event.object);
    if (object == nullptr) return std::nullopt;
    return object->as<MappingState>();
  }

  void check_unmap(const Event& event, const MappingState* mapping) {
    const auto unmapping = event.as<Unmapping>();
    const std::uint64_t address = unmapping.address;
    const std::uint64_t size = unmapping.size;
    const Direction direction = unmapping.direction;
    if (mapping == nullptr)
      report(not_mapped, event, "{:#x} is unmapped, but is not mapped", address);
    else if (address != mapping->address || size != mapping->size ||
             direction != mapping->direction)
      report(unmap_mismatch, event,
             "{} was mapped as {} bytes {} at {:#x}, but is unmapped as {} bytes {} at {:#x}",
             state_.name(event.object), mapping->size, name_of(mapping->direction),
             mapping->address, size, name_of(direction), address);
  }

  void check_dma(const Event& event, const MappingState* mapping) {
    const Object* object = state_.find(event.object);
    const auto dma = event.as<DmaAccess>();
    const std::uint64_t address = dma.address;
    const std::uint64_t size = dma.size;
    const bool reads = event.action == Action::dma_read;
    const bool known = object != nullptr && object->type == ObjectType::mapping;
    const bool relayed = event.shape.size() >= shape_of<DmaAccess>.size();
    // The device does as it was told; whoever gave it the address answers for it.
    ObjectId blame = known ? object->creator : event.actor;
    if (relayed) blame = dma.issuer;
    const auto charge = [&](const Rule& rule, std::string_view problem) {
      report(rule, event, blame, "{} {} {} bytes at {:#x}, {}", state_.name(event.actor),
             reads ? "reads" : "writes", size, address, problem);
    };
    if (relayed && state_.is_dead(dma.via)) {
      charge(stale_dma, describe_source(dma.via, mapping));
      return;
    }
    if (mapping == nullptr) {
      charge(stale_dma, known
                            ? fmt::format("which was unmapped at event {}", raw(object->destroyed))
                            : "which is not mapped");
      return;
    }
    const std::uint64_t offset = address - mapping->address;
    if (offset > mapping->size || size > mapping->size - offset)
      charge(dma_out_of_bounds,
             fmt::format("but only {} are mapped from {:#x}", mapping->size, mapping->address));
    else if (mapping->direction == (reads ? Direction::from_device : Direction::to_device))
      charge(dma_direction, fmt::format("which is mapped {}", name_of(mapping->direction)));
  }

  [[nodiscard]] std::string describe_source(ObjectId via, const MappingState* mapping) const {
    const Object* source = state_.find(via);
    std::string text = fmt::format("which it has from {}", state_.path(via));
    if (source != nullptr)
      text += fmt::format(", {} at event {}", source->state.empty() ? "ended" : source->state,
                          raw(source->destroyed));
    if (mapping != nullptr) text += fmt::format("; it reaches {}", state_.name(mapping->block));
    return text;
  }
};

}  // namespace

RuleSet mapping_rules() {
  return {{&unmap_mismatch, &not_mapped, &stale_dma, &dma_out_of_bounds, &dma_direction},
          make_judge<MappingRules>};
}

}  // namespace fabscope
