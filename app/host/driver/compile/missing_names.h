#pragma once

#include <map>
#include <set>
#include <string>

namespace fabscope::driver {

/// What a driver uses and nothing defines, as read from what the compiler and the linker say.
class MissingNames {
 public:
  enum class Kind : std::uint8_t { function, constant, type, member };

  /// Gives whether the output names any.
  bool read(std::string_view output);

  [[nodiscard]] bool empty() const { return places_.empty(); }
  [[nodiscard]] std::set<std::string> functions() const;
  /// Throws an InputError that lists each with the place of its first use.
  [[noreturn]] void refuse() const;

 private:
  std::map<std::pair<Kind, std::string>, std::string> places_;
};

/// What lies between `lead` and the next quote; nothing if the line lacks it.
[[nodiscard]] std::string_view name_after(std::string_view line, std::string_view lead);

}  // namespace fabscope::driver
