#pragma once

#include "app/host/wire/conform/messages.h"

namespace fabscope::conform {

/// Sends requests in any order, and knows from the order what a responder owes for each, what it
/// may send besides, and what its memory has.
class ResponderModel {
 public:
  ResponderModel(Peer& peer, const Connection& connection, std::vector<Message>& messages)
      : peer_(peer), link_(peer.link), connection_(connection), messages_(messages) {}

  /// The sound request that has that PSN.
  void send(std::uint32_t at);
  /// Waits for all that is owed.
  void settle();
  /// The same, and then for a while for what is not.
  void listen();
  /// It has been sent a flawed message that has the PSNs up to `end`, and owes one of those NAKs.
  void await_refusal(std::uint32_t end, std::span<const std::uint8_t> syndromes);

  void note_receive() { ++receive_count_; }
  /// A READ is to give those bytes.
  void expect_bytes(const Message& read, const Bytes& bytes) {
    read_bytes_[read.first] = {bytes.begin(), bytes.end()};
  }
  [[nodiscard]] std::uint32_t expected() const { return expected_; }
  /// The newest READ or atomic that it has executed. Any responder remembers that one.
  [[nodiscard]] const Message* remembered() const { return remembered_; }
  /// The word of the atomics, once one has shown it.
  [[nodiscard]] std::optional<std::uint64_t> word() const { return word_; }

 private:
  struct Owed {
    enum class Kind : std::uint8_t { ack, duplicate_ack, sequence_nak, rnr_nak, read, atomic };

    Kind kind;
    std::uint32_t at;
    std::uint32_t asked_from = 0;  ///< For a READ.
  };

  void owe_answer(const Message& message, std::uint32_t at, bool is_duplicate);
  [[nodiscard]] std::string text_of(const Owed& owed) const;
  void judge(const roce::Incoming& packet);
  void judge_ack(const roce::Incoming& packet, std::int64_t at);
  void check_read(const roce::Incoming& packet, const Owed& owed);
  void check_atomic(const roce::Incoming& packet, const Owed& owed);
  void check_msn(const roce::Incoming& packet, std::int64_t acknowledged_end);

  Peer& peer_;
  Link& link_;
  const Connection& connection_;
  std::vector<Message>& messages_;
  std::deque<Owed> owed_;
  std::uint32_t expected_ = 0;
  bool has_asked_ = false;     ///< For the expected PSN, with a sequence NAK.
  bool is_not_ready_ = false;  ///< It has refused the expected PSN with an RNR NAK.
  /// Stacks differ over whether what follows an RNR NAK draws a sequence NAK.
  std::multiset<std::uint32_t> optional_naks_;
  std::uint32_t receive_count_ = 0;
  const Message* remembered_ = nullptr;
  std::optional<std::uint64_t> word_;
  std::map<std::uint32_t, std::uint64_t> originals_;
  /// By the READ's first PSN. Without an agent they are learnt as they come.
  std::map<std::uint32_t, std::vector<std::optional<std::uint8_t>>> read_bytes_;
};

}  // namespace fabscope::conform
