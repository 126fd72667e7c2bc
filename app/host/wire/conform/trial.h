#pragma once

// One connection's worth of work and faults, and its text: "responder write:2m+1 lose-request@1".

#include "core/base/input_error.h"
#include "core/transports/roce/model/work_queues.h"

namespace fabscope::conform {

/// The part that the stack under test plays.
enum class Role : std::uint8_t { responder, requester };
inline constexpr std::array<std::string_view, 2> role_names{"responder", "requester"};

enum class Op : std::uint8_t { send, send_imm, write, write_imm, read, fetch_add, compare_swap };
inline constexpr std::array<std::string_view, 7> op_names{
    "send", "send_imm", "write", "write_imm", "read", "fetch_add", "compare_swap"};

/// What is wrong with a request that a responder has to refuse.
enum class Flaw : std::uint8_t {
  none,
  wrong_key,
  before_region,
  past_region,
  read_only,
  more_than_stated,
  less_than_stated,
  misaligned,
  overflows_receive,
  no_first,
  first_twice
};
inline constexpr std::array<std::string_view, 11> flaw_names{"none",
                                                             "wrong-key",
                                                             "before-region",
                                                             "past-region",
                                                             "read-only",
                                                             "more-than-stated",
                                                             "less-than-stated",
                                                             "misaligned",
                                                             "overflows-receive",
                                                             "no-first",
                                                             "first-twice"};

enum class Mishap : std::uint8_t {
  lose_request,
  lose_answer,
  lose_nak,
  no_receive,
  // Only for a responder.
  damage_request,
  repeat_request,
  swap_requests,
  repeat_read,
  wrong_qp,
  // Only for a requester.
  damage_answer,
  repeat_answer,
  swap_answers,
  plain_ack,
  long_rnr,
  never_receive,
  silence,
  nak_invalid,
  nak_access,
  nak_operational
};
inline constexpr std::array<std::string_view, 19> mishap_names{
    "lose-request",   "lose-answer",   "lose-nak",    "no-receive",     "damage-request",
    "repeat-request", "swap-requests", "repeat-read", "wrong-qp",       "damage-answer",
    "repeat-answer",  "swap-answers",  "plain-ack",   "long-rnr",       "never-receive",
    "silence",        "nak-invalid",   "nak-access",  "nak-operational"};

[[nodiscard]] constexpr bool fits(Mishap mishap, Role role) {
  return mishap < Mishap::damage_request ||
         (mishap < Mishap::damage_answer) == (role == Role::responder);
}

struct Work {
  Op op = Op::send;
  std::uint32_t size = 0;
  Flaw flaw = Flaw::none;

  [[nodiscard]] bool is_atomic() const { return op >= Op::fetch_add; }
  [[nodiscard]] bool is_send() const { return op <= Op::send_imm; }
  [[nodiscard]] bool awaits_data() const { return op >= Op::read; }
  [[nodiscard]] bool has_immediate() const { return op == Op::send_imm || op == Op::write_imm; }
  [[nodiscard]] bool uses_receive() const { return is_send() || has_immediate(); }
  /// That of an Only packet.
  [[nodiscard]] std::uint8_t opcode() const;
};

struct Fault {
  Mishap mishap;
  std::uint32_t at;  ///< The PSN that it strikes, counted from the first.

  [[nodiscard]] std::string text() const;
  bool operator==(const Fault&) const = default;
};

struct Trial {
  Role role = Role::responder;
  std::vector<Work> work;
  std::vector<Fault> faults;
  std::optional<roce::Psn> first_psn;
  std::uint32_t retry_count = 6;  ///< Also for RNR. Stacks differ over what 7 means.
  bool is_burst = false;          ///< Requests do not wait for the answers to earlier ones.
  bool has_timer = true;          ///< Without one, only a NAK can make a requester resend.

  /// A size may be in MTUs, as "2m+1". Throws InputError.
  [[nodiscard]] static Trial parse(std::string_view text, std::uint32_t mtu);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint32_t psn_count(std::uint32_t mtu) const;
  [[nodiscard]] bool has(Mishap mishap) const;
};

/// The faults of a trial that have yet to strike. Each strikes once.
class PendingFaults {
 public:
  explicit PendingFaults(const Trial& trial) : faults_(trial.faults) {}

  [[nodiscard]] bool strikes(Mishap mishap, std::uint32_t at);
  /// For a fault that strikes every time.
  [[nodiscard]] bool goes_on_striking(Mishap mishap, std::uint32_t at);
  /// The first that has not struck.
  [[nodiscard]] std::optional<Fault> idle() const;
  [[nodiscard]] bool awaits(Mishap mishap, std::uint32_t at) const;

 private:
  std::vector<Fault> faults_;
  std::vector<Fault> lasting_;
};

/// The index of that word. Throws InputError.
[[nodiscard]] std::size_t index_among(std::span<const std::string_view> names,
                                      std::string_view word, std::string_view kind);

// How a trial ends early.

/// The stack has broken a rule.
struct Breach : InputError {
  using InputError::InputError;
};
/// The trial needs what the user has not given, or what the stack does not have.
struct NotSupported : InputError {
  using InputError::InputError;
};

}  // namespace fabscope::conform
