# What a program's library and `fabscope host` say to each other, one message to a datagram.
@0xb7a1f4c9d2e6583b;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("fabscope::wire::schema");

struct Message {
  name @0 :Text;  # Of the call. An answer has none.
  result @1 :Int64;  # Of an answer: a count, or a negative error.
  values @2 :List(UInt64);
  bytes @3 :Data;
}
