#pragma once

// The calls that the libfabric provider forwards. One that opens an object gives its id.

#include "core/hosting/call_values.h"

namespace fabscope::usnic::calls {

using Id = field::Number<"object">;  ///< 0 in a call that is on no object.
using Flags = field::Hex<"flags">;
using UserContext = field::Address<"context">;
using FabricAddress = field::Address<"fi_addr">;
using Error = field::Number<"err", int>;
using Timeout = field::Number<"timeout", int>;  ///< In milliseconds; negative for none.

/// An IP number above its port.
struct PackedAddress : TypedValues {
  field::Hex<"address"> address;
};

struct AddressEntry : TypedValues {
  FabricAddress fi_addr;
};

/// A buffer in the program's memory.
struct Extent : TypedValues {
  field::Address<"address"> address;
  field::Number<"size"> size;
  field::Number<"desc"> region;  ///< From its descriptor, if it has one.
};

/// Its bytes describe the hints, and those of its answer the `fi_info`.
struct GetInfo : TypedValues {
  static constexpr std::string_view name = "fi_getinfo";
  Id object;
  field::Hex<"version", std::uint32_t> version;
  field::Flag<"hints"> has_hints;
};

struct PrefixSize : TypedValues {
  field::Number<"prefix"> size;
};

/// Its bytes describe the `fi_info`.
struct OpenEndpoint : TypedValues {
  static constexpr std::string_view name = "fi_endpoint";
  using Reply = PrefixSize;
};

struct OpenCq : TypedValues {
  static constexpr std::string_view name = "fi_cq_open";
  Id object;
  field::Number<"size"> size;
  field::Number<"format"> format;
  field::Number<"wait"> wait;
};

struct OpenAv : TypedValues {
  static constexpr std::string_view name = "fi_av_open";
  Id object;
  field::Number<"type"> type;
  Flags flags;
  field::Number<"rx_ctx_bits", int> rx_ctx_bits;
  field::Flag<"shared"> shared;
  field::Hex<"version", std::uint32_t> version;
};

struct OpenEq : TypedValues {
  static constexpr std::string_view name = "fi_eq_open";
};

struct RegisterMemory : TypedValues {
  static constexpr std::string_view name = "fi_mr_reg";
  using Tail = Extent;
  Id object;
  Flags flags;
};

template <FixedText Name>
struct Plain : TypedValues {
  static constexpr std::string_view name = Name;
  Id object;
};
using Close = Plain<"fi_close">;
using Enable = Plain<"fi_enable">;
using RxSizeLeft = Plain<"fi_rx_size_left">;
using TxSizeLeft = Plain<"fi_tx_size_left">;

struct BindEndpoint : TypedValues {
  static constexpr std::string_view name = "fi_ep_bind";
  Id object;
  Id bound;
  Flags flags;
};

struct GetName : TypedValues {
  static constexpr std::string_view name = "fi_getname";
  using Reply = PackedAddress;
  Id object;
};

/// How often a post of the same size is now sure to succeed, unless an address is removed.
struct Room : TypedValues {
  field::Number<"posts"> posts;
};

template <FixedText Name>
struct Post : TypedValues {
  static constexpr std::string_view name = Name;
  using Tail = Extent;
  using Reply = Room;
  Id object;
  Flags flags;
  UserContext context;
  FabricAddress destination;
};
using Recv = Post<"fi_recv">;
using Recvv = Post<"fi_recvv">;
using Recvmsg = Post<"fi_recvmsg">;
using Send = Post<"fi_send">;
using Sendv = Post<"fi_sendv">;
using Sendmsg = Post<"fi_sendmsg">;
using Inject = Post<"fi_inject">;

struct BindAv : TypedValues {
  static constexpr std::string_view name = "fi_av_bind";
  Id object;
  Id events;
};

struct Inserted : TypedValues {
  FabricAddress fi_addr;
  Error error;
};

struct InsertAddresses : TypedValues {
  static constexpr std::string_view name = "fi_av_insert";
  using Tail = PackedAddress;
  using Reply = Inserted;
  Id object;
  Flags flags;
  UserContext context;
};

struct RemoveAddresses : TypedValues {
  static constexpr std::string_view name = "fi_av_remove";
  using Tail = AddressEntry;
  using Reply = AddressEntry;
  Id object;
};

struct LookUpAddress : TypedValues {
  static constexpr std::string_view name = "fi_av_lookup";
  using Reply = PackedAddress;
  Id object;
  FabricAddress fi_addr;
};

struct CqEntry : TypedValues {
  UserContext context;
  Flags flags;
  field::Number<"len"> length;
  FabricAddress source;  ///< From the list of sources.
};

template <FixedText Name>
struct CqReading : TypedValues {
  static constexpr std::string_view name = Name;
  using Reply = CqEntry;
  Id object;
  field::Number<"count"> count;
  Timeout timeout;
};
using CqRead = CqReading<"fi_cq_read">;
using CqReadFrom = CqReading<"fi_cq_readfrom">;
using CqSread = CqReading<"fi_cq_sread">;

struct CqError : TypedValues {
  UserContext context;
  Error error;
};

struct CqReadError : TypedValues {
  static constexpr std::string_view name = "fi_cq_readerr";
  using Reply = CqError;
  Id object;
};

struct EqEntry : TypedValues {
  UserContext context;
  field::Number<"data"> data;
  Error error;
};

template <FixedText Name>
struct EqReading : TypedValues {
  static constexpr std::string_view name = Name;
  using Reply = EqEntry;
  Id object;
  field::Flag<"peek"> peek;
  Timeout timeout;
};
using EqRead = EqReading<"fi_eq_read">;
using EqSread = EqReading<"fi_eq_sread">;
using EqReadError = EqReading<"fi_eq_readerr">;

}  // namespace fabscope::usnic::calls
