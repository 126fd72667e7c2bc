// A capture's batches and snapshots lie behind compression and checksums, which no mutation
// survives. So each has a target of its own, beside the one for the file.

#include <deque>

#include "core/trace/describe.h"
#include "fuzz/campaign/folder.h"
#include "fuzz/parsers/parser_targets.h"
#include "replay/import/trace_file.h"
#include "replay/run/record.h"
#include "replay/store/blob.h"
#include "replay/store/snapshot.h"

namespace fabscope {
namespace {

constexpr std::size_t batch_size_size = 4;

/// The input is the size of the message, the message, and the payload.
std::optional<std::string> check_batch(const Registry& registry, ByteView input) {
  if (input.size() < batch_size_size) return std::nullopt;
  const ByteView rest = input.subspan(batch_size_size);
  const ByteView message =
      rest.first(std::min(rest.size(), read_little_endian(input.first(batch_size_size))));
  const ByteView payload = rest.subspan(message.size());
  std::optional<Batch> batch;
  try {
    batch.emplace(Bytes(message.begin(), message.end()), Bytes(payload.begin(), payload.end()));
  } catch (const DamagedData&) {
    return std::nullopt;
  }
  // The reader takes no other batch as the first.
  if (batch->events().empty() || raw(batch->events()[0].seq) != 1) return std::nullopt;

  TraceObserver nobody;
  Checker checker(registry.rule_sets(), nobody);
  BatchBuilder builder;
  EventDigest before;
  for (const Event& event : batch->events()) {
    checker.accept(event);
    static_cast<void>(describe(event, checker.state(), registry.layouts()));
    builder.add(event);
    before.add(event);
  }
  checker.finish();
  const Batch again(builder.encode(), builder.payload());
  EventDigest after;
  for (const Event& event : again.events()) after.add(event);
  if (after.text() != before.text()) return "round-trip: the events change when they are stored";
  return std::nullopt;
}

std::optional<std::string> check_snapshot(const Registry& /*registry*/, ByteView input) {
  Bytes encoded;
  try {
    encoded = encode_snapshot(decode_snapshot(Bytes(input.begin(), input.end())));
  } catch (const DamagedData&) {
    return std::nullopt;
  }
  if (encode_snapshot(decode_snapshot(encoded)) != encoded)
    return "round-trip: the state changes when it is stored";
  return std::nullopt;
}

/// Keeps the start of a run in both forms.
class StoredStart final : public TraceObserver {
 public:
  void on_event(const Event& event, const State& state) override {
    constexpr std::size_t max_events = 200;
    constexpr std::size_t max_payload = 8192;
    if (batch.event_count() == max_events || batch.payload().size() > max_payload) return;
    batch.add(event);
    if (batch.event_count() % 50 == 0) snapshot = encode_snapshot(state);
  }

  BatchBuilder batch;
  Bytes snapshot;
};

std::deque<StoredStart> stored_starts(const Registry& registry) {
  std::deque<StoredStart> starts;
  run_builtin_scenarios(registry, [&]() -> TraceObserver& { return starts.emplace_back(); });
  return starts;
}

std::vector<std::string> batch_inputs(const Registry& registry) {
  std::vector<std::string> inputs;
  for (const StoredStart& start : stored_starts(registry)) {
    const Bytes message = start.batch.encode();
    std::array<std::uint8_t, batch_size_size> size{};
    write_little_endian(size, message.size());
    inputs.emplace_back(as_text(size))
        .append(as_text(message))
        .append(as_text(start.batch.payload()));
  }
  return inputs;
}

std::vector<std::string> snapshot_inputs(const Registry& registry) {
  std::vector<std::string> inputs;
  for (const StoredStart& start : stored_starts(registry))
    inputs.emplace_back(as_text(start.snapshot));
  return inputs;
}

std::optional<std::string> check_capture_file(const Registry& registry, ByteView input) {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "input";
  OutputFile(path, Overwrite::refuse).commit(as_text(input));
  CaptureReader reader(path);
  TraceObserver nobody;
  Checker checker({}, nobody);
  reader.read(checker);
  static_cast<void>(reader.findings());
  static_cast<void>(reader.warning());
  static_cast<void>(recorded_scenario(reader.metadata(), registry));
  if (raw(checker.state().seq()) != reader.event_count())
    return "count: the reader gives other events than it counts";
  if (raw(reader.state_at(Seq{reader.event_count()}).seq()) != reader.event_count())
    return "count: the last state is not that of the last event";
  Checker second({}, nobody);
  static_cast<void>(read_trace(open_trace(path), registry, second));
  return std::nullopt;
}

/// A whole capture with a finding, and one whose recording was cut off.
std::vector<std::string> capture_files(const Registry& registry) {
  const RunConfig config{.name = "echo",
                         .text = std::string(find_scenario("mlx5-echo").text),
                         .defects = {"mlx5.unmap-size"}};
  const TemporaryFolder folder;
  CaptureWriter writer(folder.path() / "capture", Overwrite::refuse,
                       metadata_for(config, registry));
  SeededChoices choices(1);
  Run run(prepare_scenario(config, registry), registry, choices, writer, config.defects);
  run.run_to_end();
  std::string unfinished = read_whole(folder.path() / "capture");
  writer.finish(Outcome::of(run).verdict);
  return {std::move(unfinished), read_whole(folder.path() / "capture")};
}

std::vector<std::string> stored_tokens(const Registry& /*registry*/) {
  std::vector<std::string> tokens =
      tokens_in("\xff\xff\xff\xff|\xff\xff\xff\x7f|parent|type|slots|size|address|roce|core|scif");
  tokens.emplace_back(8, '\0');
  return tokens;
}

}  // namespace

std::vector<Parser> capture_parsers() {
  constexpr std::size_t max_size = 32'768;
  return {{"parse-capture", "A capture's file: its tables, its index and its damage",
           check_capture_file, capture_files, stored_tokens, max_size},
          {"parse-batch", "A capture's events without their checksum, through all the rules",
           check_batch, batch_inputs, stored_tokens, max_size},
          {"parse-snapshot", "A capture's snapshot without its checksum, there and back",
           check_snapshot, snapshot_inputs, stored_tokens, max_size}};
}

}  // namespace fabscope
