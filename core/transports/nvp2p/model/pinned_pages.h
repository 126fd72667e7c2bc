#pragma once

#include "core/transports/nvp2p/model/provider.h"

namespace fabscope::nvp2p {

/// A client's copy of a pin's bus addresses, through which its device or a processor reaches the
/// GPU. Like a real copy, it goes on working after the pin has ended; the rules see that.
class PinnedPages {
 public:
  PinnedPages(Provider& provider, PinPtr pin, std::vector<BusAddress> addresses)
      : provider_(&provider), pin_(std::move(pin)), addresses_(std::move(addresses)) {}

  /// Reads the table in memory as a client has to, the version first. Nothing if that is not
  /// compatible with the provider's own header.
  static std::optional<PinnedPages> read(Provider& provider, const PinPtr& pin);
  /// The same, taking the version on trust.
  static PinnedPages read_unchecked(Provider& provider, const PinPtr& pin);
  /// Reads a DMA mapping of the pin instead.
  static std::optional<PinnedPages> read(Provider& provider, const PinPtr& pin,
                                         const DmaMapping& mapping);

  [[nodiscard]] std::uint64_t size() const { return addresses_.size() * provider_->page_bytes(); }
  [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t count) const {
    return offset <= size() && count <= size() - offset;
  }

  /// One bus transaction for each page of a range that is held. `issuer` answers for them.
  [[nodiscard]] bool load(std::uint64_t offset, MutableBytes into, ObjectId issuer) const;
  [[nodiscard]] bool store(std::uint64_t offset, ByteView from, ObjectId issuer) const;
  /// Reads the range, or fills it with test data.
  bool exercise(std::uint64_t offset, std::uint64_t count, bool writes, ObjectId issuer);

  /// `remap_pfn_range`: a block of the node through which `aperture` shows that range. Null if the
  /// range is not held.
  [[nodiscard]] BlockPtr remap(std::string_view name, std::uint64_t offset, std::uint64_t count,
                               std::unique_ptr<Aperture> aperture) const;

 private:
  struct Transaction {
    BusAddress address;
    std::size_t size;
  };

  /// The part of a range that lies in its first page.
  [[nodiscard]] Transaction begin_transaction(std::uint64_t offset, std::size_t count) const;

  Provider* provider_;
  PinPtr pin_;
  std::vector<BusAddress> addresses_;
};

}  // namespace fabscope::nvp2p
