#pragma once

#include <memory>
#include <optional>

#include "core/base/input_error.h"
#include "core/trace/event.h"

namespace fabscope::outside {

inline constexpr std::string_view wire_forms = "dgram:LOCAL,REMOTE, tap:NAME or step:PATH";

/// The other end has gone for good, or the user has interrupted a wait for it.
class WireClosed : public InputError {
 public:
  using InputError::InputError;
};

/// An Ethernet outside of Fabscope, and the clock that goes with it.
class Wire : public Immovable {
 public:
  /// A frame that nobody is there to take is lost, as on a cable.
  virtual void send(ByteView frame) = 0;
  /// Waits for a frame until the wire's clock has reached that time. Throws WireClosed.
  [[nodiscard]] virtual std::optional<Bytes> receive(Time deadline) = 0;
  /// From 0, when it was opened.
  [[nodiscard]] virtual Time now() const = 0;
  /// It is readable when a frame has come. A wire whose time passes only in `receive` has none.
  [[nodiscard]] virtual std::optional<int> descriptor() const = 0;
};

/// Takes what follows `--wire`. It sends nothing by itself. Throws InputError.
[[nodiscard]] std::unique_ptr<Wire> open_wire(std::string_view place);

}  // namespace fabscope::outside
