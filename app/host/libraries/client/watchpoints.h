#pragma once

#include <span>

#include "app/host/libraries/wire/wire.h"

namespace fabscope::client {

/// Protects the pages of those bytes, in place of any before, and tells the host of the first use
/// of one of the bytes. A system call on such a page fails, so the host believes no other failure
/// of a run in which anything was watched.
void watch(std::span<const wire::Span> spans);
/// Whether any of its pages is protected for that.
[[nodiscard]] bool is_watched(const wire::Span& span);

}  // namespace fabscope::client
