#pragma once

#include <string_view>

/// The names of a `read` or `written` event in which a driver copies its caller's buffer.
namespace fabscope::caller_copy {
inline constexpr std::string_view name = "copy";
/// The buffer stands for another device's memory, which has been taken back.
inline constexpr std::string_view revoked = "revoked-copy";
}  // namespace fabscope::caller_copy
