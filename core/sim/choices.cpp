#include "core/sim/choices.h"

#include <fmt/core.h>

namespace fabscope {

Choice Choice::of(const FaultChance& chance, std::uint32_t detail) {
  return {Type::fault, fmt::format("{} {} at {}", chance.fault, chance.statement, chance.site),
          chance.ordinal, detail};
}

std::size_t SeededChoices::pick_step(std::span<const std::string_view> labels) {
  return generator_() % labels.size();
}

std::optional<std::uint32_t> SeededChoices::fire(const FaultChance& chance) {
  if (generator_() % Probability::certain >= chance.rate.millionths) return std::nullopt;
  return static_cast<std::uint32_t>(generator_());
}

std::uint8_t ByteChoices::take() {
  if (bytes_.empty()) return 0;
  const std::uint8_t byte = bytes_[0];
  bytes_ = bytes_.subspan(1);
  return byte;
}

std::size_t ByteChoices::pick_step(std::span<const std::string_view> labels) {
  return take() % labels.size();
}

std::optional<std::uint32_t> ByteChoices::fire(const FaultChance& chance) {
  const std::uint64_t draw = take();
  if (draw == 0 || (255 - draw) * Probability::certain / 256 >= chance.rate.millionths)
    return std::nullopt;
  const std::uint32_t high = take();
  return high << 8U | take();
}

}  // namespace fabscope
