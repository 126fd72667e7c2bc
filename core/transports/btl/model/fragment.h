#pragma once

#include "core/scenario/operation.h"
#include "core/transports/btl/model/adapter.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

class Endpoint;

/// The memory that a caller hands to `prepare_src` or `prepare_dst`.
struct UserData {
  BlockPtr block;
  std::size_t size = 0;
  bool contiguous = true;
  /// A registration that covers it, if the caller has one.
  std::optional<Region> registration;
};

/// A put's target, as the layer above carries it to the peer: in the byte order of its owner.
struct RemoteSegment {
  Word address{};
  Word key{};
  std::uint64_t length = 0;
};

/// A descriptor: an eager or max fragment with its payload, or registered memory.
struct Fragment final : Resource {
  static constexpr std::string_view type_name = "btl.fragment";
  using Completion = std::function<Task<>(Endpoint&, Fragment&)>;

  Fragment(Endpoint& owner, FragmentType fragment_type, std::size_t pool_element)
      : endpoint(owner), type(fragment_type), element(pool_element) {}

  [[nodiscard]] std::string_view callback_name() const {
    return type == FragmentType::rdma ? names::put_complete : names::complete;
  }

  Endpoint& endpoint;
  const FragmentType type;
  const std::size_t element;
  Bytes payload;
  BlockPtr memory;  ///< What it has registered.
  Region region;
  bool owns_region = false;
  Completion on_complete;
  /// Runs when the descriptor goes back to its pool, or goes with it.
  std::function<void()> retire;

  // While it is sent or put.
  bool busy = false;
  Subject callback;
  std::optional<std::size_t> sma_buffer;
};

using FragmentPtr = std::shared_ptr<Fragment>;

}  // namespace fabscope::btl
