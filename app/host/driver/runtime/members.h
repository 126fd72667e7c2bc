#pragma once

// The structures of ioctls, and the values that scenarios give their members.

#include "app/host/driver/runtime/kernel.h"
#include "core/scenario/scenario.h"

namespace fabscope::driver {

/// The argument by which a call names its ioctl.
inline constexpr std::string_view ioctl_argument = "ioctl";
inline constexpr std::string_view member_type_words = "u8 u16 u32 u64 s8 s16 s32 s64 int long ptr";
/// What an ioctl is given in place of the address of its structure, if it has one.
inline constexpr std::string_view plain_argument = "arg";

/// Members at their natural alignment, as C lays them out on a 64-bit machine, unless packed.
class Structure {
 public:
  explicit Structure(std::span<const Member> members, bool is_packed = false)
      : members_(members), is_packed_(is_packed) {}

  [[nodiscard]] std::size_t size() const;
  /// Where the member of that name lies, or the first element of an array.
  [[nodiscard]] Extent place_of(std::string_view name) const;
  [[nodiscard]] std::uint64_t read(const Block& block, std::string_view name) const;
  /// The value is cut to the member's size.
  void write(Block& block, std::string_view name, std::uint64_t value) const;

 private:
  [[nodiscard]] std::size_t alignment_of(const Member& member) const;

  std::span<const Member> members_;
  bool is_packed_;
};

/// A structure as an ioctl left it.
struct IoctlResult final : Resource {
  static constexpr std::string_view type_name = "driver.result";

  IoctlResult(Structure layout, BlockPtr bytes, std::int64_t value)
      : structure(layout), block(std::move(bytes)), returned(value) {}
  Structure structure;
  BlockPtr block;
  std::int64_t returned;  ///< Or its address, if it was made without a call.
};

/// The variable of its declaration.
[[nodiscard]] std::size_t ioctl_called_by(const Statement& call);

/// What the call gives that member, if it names it: a number; the address of GPU memory or of a
/// buffer, perhaps with "+OFFSET"; "RESULT.MEMBER"; or "RESULT", for what the ioctl returned.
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
