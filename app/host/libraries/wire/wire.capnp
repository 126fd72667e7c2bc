# What a program's library and `fabscope host` say to each other, one message to a datagram.
@0xb7a1f4c9d2e6583b;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("fabscope::wire::schema");

struct Message {
  name @0 :Text;  # Of the call. An answer has none.
  result @1 :Int64;  # Of an answer: a count, or a negative error.
  values @2 :List(UInt64);
  bytes @3 :Data;
  # Of a call. See `Origin` in wire.h.
  stack @4 :UInt64;
  frames @5 :Text;
  state @6 :UInt64;
  # Of an answer.
  fruitless @7 :Bool;
  watched @8 :List(UInt64);  # Pairs of an address and a size.
}
