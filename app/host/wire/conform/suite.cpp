#include "app/host/wire/conform/suite.h"

namespace fabscope::conform {
namespace {

// Each begins with the name under which docs/roce.md has it.
namespace cites {
constexpr std::string_view segments =
    "roce.segmentation: a message is Only, or First, Middle..., Last, with full MTUs, the pad, and "
    "an ICRC over that";
constexpr std::string_view once =
    "roce.delivery: whatever is lost, repeated or reordered, each message executes once and in "
    "order";
constexpr std::string_view wraps = "roce.psn-skipped: PSNs are consecutive modulo 2^24";
constexpr std::string_view one_nak =
    "roce.nak-repeated: a gap draws one sequence NAK, with the expected PSN, and nothing behind it "
    "is executed";
constexpr std::string_view duplicate =
    "roce.delivery: a duplicate is answered again, but not executed again, and leaves the message "
    "in "
    "progress alone";
constexpr std::string_view atomic =
    "roce.atomic-differs: an atomic executes once, and a duplicate gets the first result";
constexpr std::string_view drops =
    "roce.bad-icrc: a packet that is damaged, or is for another queue pair, is dropped in silence";
constexpr std::string_view not_ready =
    "roce.rnr: a message that finds no receive draws an RNR NAK with the timer that was set, and "
    "is "
    "taken when it comes again";
constexpr std::string_view rights =
    "roce.unauthorized: a wrong key, range or right draws NAK 0x62, and nothing more is executed";
constexpr std::string_view invalid =
    "roce.remote-error: a wrong length, alignment or order of opcodes draws a fatal NAK, and "
    "nothing "
    "more is executed";
constexpr std::string_view resends =
    "roce.resend-differs: what is not acknowledged is sent again as it was, and a READ asks for "
    "what "
    "is missing";
constexpr std::string_view goes_back =
    "roce.go-back-n: a sequence NAK, or a response beyond a missing one, starts one resend without "
    "the timer";
constexpr std::string_view completes =
    "roce.completion: each request completes once and in order, and only when it has been answered";
constexpr std::string_view waits = "roce.rnr-too-soon: no resend comes before the RNR timer ends";
constexpr std::string_view limit =
    "roce.retry-limit: a request fails with status 12 or 13 after exactly its retries, and later "
    "ones are flushed";
constexpr std::string_view fatal =
    "roce.completion: a fatal NAK gives status 9, 10 or 11, and later requests are flushed";
}  // namespace cites

struct Row {
  std::string_view name;
  std::string_view trial;
  std::string_view rule;
};

/// For each role, and for each operation that has a size.
constexpr auto sized_rows = std::to_array<Row>({
    {"empty", "{0}:0", cites::segments},
    {"pad", "{0}:1 {0}:2 {0}:3 {0}:4", cites::segments},
    {"mtu", "{0}:1m-1 {0}:1m {0}:1m+1", cites::segments},
    {"long", "{0}:2m {0}:3m+2", cites::segments},
});

/// For each role, and for SEND and WRITE.
constexpr auto stream_rows = std::to_array<Row>({
    {"wrap", "{0}:2m+4 {0}:8 psn=0xfffffe", cites::wraps},
    {"wrap-loss", "{0}:4m psn=0xfffffe lose-request@1", cites::wraps},
    {"many-packets", "{0}:140m burst", cites::once},
    {"lose-first", "{0}:3m lose-request@0 no-timer", cites::one_nak},
    {"lose-middle", "{0}:4m lose-request@1 no-timer", cites::one_nak},
    {"lose-last", "{0}:3m lose-request@2", cites::once},
    {"lose-first-ack", "{0}:8 {0}:8 {0}:8 lose-answer@0", cites::once},
    {"lose-middle-ack", "{0}:8 {0}:8 {0}:8 lose-answer@1", cites::once},
    {"lose-last-ack", "{0}:8 {0}:2m lose-answer@2", cites::once},
    {"lose-nak", "{0}:8 {0}:8 {0}:8 lose-request@1 lose-nak@1", cites::one_nak},
});

constexpr auto responder_rows = std::to_array<Row>({
    {"fetch-add", "fetch_add fetch_add", cites::atomic},
    {"compare-swap", "compare_swap compare_swap", cites::atomic},
    {"mixed", "write:2m read:2m+8 send:100 fetch_add write_imm:8 burst", cites::once},
    {"two-gaps", "write:6m lose-request@1 lose-request@3 lose-request@3", cites::one_nak},
    {"read-wrap", "read:3m read:8 psn=0xffffff", cites::wraps},
    {"read-lose-request", "read:2m read:8 lose-request@0", cites::one_nak},
    {"read-again-first", "read:3m-4 lose-answer@0 read:8", cites::duplicate},
    {"read-again-middle", "read:3m-4 lose-answer@1 read:8", cites::duplicate},
    {"read-again-last", "read:3m-4 lose-answer@2 read:8", cites::duplicate},
    {"read-again-in-send", "read:8 send:3m repeat-read@1", cites::duplicate},
    {"read-again-in-write", "read:8 write:3m repeat-read@2", cites::duplicate},
    {"fetch-add-once", "fetch_add lose-answer@0 repeat-request@0", cites::atomic},
    {"compare-swap-once", "compare_swap compare_swap lose-answer@1", cites::atomic},
    {"atomic-again-later", "fetch_add write:8 repeat-read@1", cites::atomic},
    {"send-duplicate", "send:8 send:3m repeat-request@0 repeat-request@2", cites::duplicate},
    {"write-duplicate", "write:3m repeat-request@0 repeat-request@1 repeat-request@2",
     cites::duplicate},
    {"send-reorder", "send:4m swap-requests@1", cites::one_nak},
    {"write-reorder", "write:8 write:8 write:8 swap-requests@0", cites::one_nak},
    {"bad-icrc", "write:8 damage-request@0", cites::drops},
    {"bad-icrc-middle", "write:3m damage-request@1", cites::drops},
    {"other-qp", "write:8 wrong-qp@0", cites::drops},
    {"rnr", "send:8 no-receive@0", cites::not_ready},
    {"rnr-long-send", "send:8 send:3m no-receive@1", cites::not_ready},
    {"rnr-write-imm", "write_imm:8 no-receive@0", cites::not_ready},
    {"write-wrong-key", "write:8 write:64:wrong-key", cites::rights},
    {"write-before-region", "write:64:before-region", cites::rights},
    {"write-past-region", "write:64:past-region", cites::rights},
    {"write-read-only", "write:64:read-only", cites::rights},
    {"read-wrong-key", "read:64:wrong-key", cites::rights},
    {"read-past-region", "read:64:past-region", cites::rights},
    {"atomic-wrong-key", "fetch_add:wrong-key", cites::rights},
    {"atomic-misaligned", "fetch_add:misaligned", cites::invalid},
    {"write-more-than-stated", "write:64:more-than-stated", cites::invalid},
    {"write-less-than-stated", "write:64:less-than-stated", cites::invalid},
    {"send-overflows", "send:64:overflows-receive", cites::invalid},
    {"no-first", "write:3m:no-first", cites::invalid},
    {"first-twice", "write:3m:first-twice", cites::invalid},
});

constexpr auto requester_rows = std::to_array<Row>({
    {"fetch-add", "fetch_add fetch_add", cites::completes},
    {"compare-swap", "compare_swap compare_swap", cites::completes},
    {"mixed", "write:2m read:2m+8 send:100 fetch_add write_imm:8", cites::completes},
    {"read-wrap", "read:3m read:8 psn=0xffffff", cites::wraps},
    {"read-lose-request", "read:2m lose-request@0", cites::resends},
    {"read-lose-first", "read:3m-4 lose-answer@0", cites::resends},
    {"read-lose-middle", "read:3m-4 lose-answer@1", cites::resends},
    {"read-lose-last", "read:3m-4 lose-answer@2", cites::resends},
    {"read-lose-one-of-many", "read:12m lose-answer@1 retry=3", cites::goes_back},
    {"read-reorder", "read:4m swap-answers@1", cites::resends},
    {"read-duplicate", "read:3m repeat-answer@0 repeat-answer@1 repeat-answer@2", cites::completes},
    {"read-bad-icrc", "read:8 damage-answer@0", cites::drops},
    {"read-plain-ack", "read:8 plain-ack@0", cites::completes},
    {"read-passed-over", "read:8 write:8 lose-answer@0", cites::completes},
    {"atomic-lose-answer", "fetch_add lose-answer@0", cites::resends},
    {"ack-duplicate", "write:8 write:8 repeat-answer@0 lose-request@1", cites::completes},
    {"ack-reorder", "write:8 write:8 swap-answers@0", cites::completes},
    {"ack-bad-icrc", "write:8 damage-answer@0", cites::drops},
    {"rnr", "send:8 send:8 no-receive@0", cites::waits},
    {"rnr-beyond-timeout", "send:8 long-rnr@0", cites::waits},
    {"rnr-exhausted", "send:8 send:8 never-receive@0 retry=2", cites::limit},
    {"retries-exhausted", "write:8 write:8 silence@0 retry=2", cites::limit},
    {"nak-invalid", "write:8 write:8 write:8 nak-invalid@1", cites::fatal},
    {"nak-access", "write:8 write:8 write:8 nak-access@1", cites::fatal},
    {"nak-operational", "write:8 write:8 write:8 nak-operational@1", cites::fatal},
});

}  // namespace

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const Role role : {Role::responder, Role::requester}) {
    const std::string_view role_name = role_names[raw(role)];
    const auto add = [&](std::span<const Row> rows, std::string_view op) {
      std::string lead = op.empty() ? "" : fmt::format("{}-", op);
      std::ranges::replace(lead, '_', '-');
      for (const Row& row : rows)
        cases.push_back(
            {fmt::format("{}.{}{}", role_name, lead, row.name),
             fmt::format("{} {}", role_name, fmt::format(fmt::runtime(row.trial), op)),
             role == Role::requester && row.rule == cites::one_nak ? cites::goes_back : row.rule});
    };
    for (const Op op : {Op::send, Op::send_imm, Op::write, Op::write_imm, Op::read})
      add(sized_rows, op_names[raw(op)]);
    for (const Op op : {Op::send, Op::write}) add(stream_rows, op_names[raw(op)]);
    add(role == Role::responder ? std::span<const Row>(responder_rows) : requester_rows, "");
  }
  return cases;
}

}  // namespace fabscope::conform
