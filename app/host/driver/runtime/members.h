#pragma once

// The structures of ioctls, and the values that scenarios give their members.

#include "app/host/driver/runtime/kernel.h"
#include "core/scenario/scenario.h"

namespace fabscope::driver {

/// The argument by which a call names its ioctl.
inline constexpr std::string_view ioctl_argument = "ioctl";
inline constexpr std::string_view member_type_words = "u8 u16 u32 u64 s8 s16 s32 s64 int long ptr";
/// What an ioctl without a structure is given in place of a pointer.
inline constexpr std::string_view plain_argument = "arg";

/// Members at their natural alignment, as C lays them out on a 64-bit machine.
class Structure {
 public:
  explicit Structure(std::span<const Member> members) : members_(members) {}

  [[nodiscard]] std::size_t size() const;
  /// Where the member of that name lies, or the first element of an array.
  [[nodiscard]] Extent place_of(std::string_view name) const;
  [[nodiscard]] std::uint64_t read(const Block& block, std::string_view name) const;
  /// The value is cut to the member's size.
  void write(Block& block, std::string_view name, std::uint64_t value) const;

 private:
  std::span<const Member> members_;
};

/// A structure as an ioctl left it.
struct IoctlResult final : Resource {
  static constexpr std::string_view type_name = "driver.result";

  IoctlResult(Structure layout, BlockPtr bytes) : structure(layout), block(std::move(bytes)) {}
  Structure structure;
  BlockPtr block;
};

/// What the call gives that member, if it names it: a number; the address of GPU memory or of a
/// buffer, perhaps with "+OFFSET"; or "RESULT.MEMBER".
[[nodiscard]] std::optional<std::uint64_t> value_of(const Call& call, std::string_view name,
                                                    Kernel& kernel);

// Each throws SyntaxError.
/// The statement's members have those names, and values that `value_of` can give.
void check_values(const Scenario& scenario, const Statement& statement,
                  std::span<const std::string_view> names);
/// The same, with the names of the ioctl that the statement calls.
void check_ioctl(const Scenario& scenario, const Statement& statement);
void check_parameters(const Scenario& scenario, const Statement& declaration);

}  // namespace fabscope::driver
