# The blobs of a capture. docs/captures.md describes the file around them.
@0xd3f1c6a27b5e9048;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("fabscope::schema");

struct FieldSpec {
  name @0 :Text;
  format @1 :UInt8;  # 0 decimal, 1 signed, 2 hex, 3 address, 4 object id, 5 index into words.
  words @2 :Text;    # Separated by spaces.
}

# What many events of a batch have in common.
struct EventType {
  action @0 :Text;
  transport @1 :Text;
  name @2 :Text;
  layout @3 :Text;  # Names the decoder for the event's bytes.
  fields @4 :List(FieldSpec);
}

# Consecutive events, a column for each property. A batch can be read without any other.
# "Relative" numbers are the wrapping difference from the previous event of the same type in this
# batch, or from 0.
struct Batch {
  firstSeq @0 :UInt64;
  types @1 :List(EventType);

  type @2 :List(UInt32);       # An index into `types`.
  timeStep @3 :List(UInt64);   # Nanoseconds after the previous event, or after 0; it wraps.
  causeBack @4 :List(UInt64);  # The event's seq minus its cause's; 0 for no cause.
  object @5 :List(UInt32);     # Relative.
  thread @6 :List(UInt32);
  actor @7 :List(UInt32);
  byteCount @8 :List(UInt32);  # How much of the row's payload is this event's.
  values @9 :List(UInt64);     # Relative; one for each field of each event's type, in order.

  # The choices made since the previous batch.
  choiceTexts @10 :List(Text);
  choices @11 :List(Choice);
}

struct Choice {
  type @0 :UInt8;  # 0 step, 1 fault, 2 injected operation, or a program's call with its bytes.
  text @1 :UInt32;  # An index into `choiceTexts`.
  ordinal @2 :UInt64;
  detail @3 :UInt32;
}

# What values the fields of a batch's events have, so that a filter can pass it over. It is only a
# cache: its hashes are private to `signature`, and a reader with another one reads the batch.
struct FieldIndex {
  signature @0 :UInt64;
  ranges @1 :List(FieldRange);
  bloom @2 :List(UInt64);  # A Bloom filter of names with their values.
}

struct FieldRange {
  name @0 :UInt64;  # A hash.
  format @1 :UInt8;
  least @2 :UInt64;
  greatest @3 :UInt64;
}

# A state, to start from when seeking. It is only a cache: its layout is private to `version`, and
# a reader that does not know that version folds the events instead.
struct Snapshot {
  version @0 :UInt32;
  numbers @1 :List(UInt64);
  texts @2 :List(Text);
}
