#pragma once

#include "core/rules/judge.h"
#include "core/transports/mlx5/wire/logged.h"

namespace fabscope::mlx5::logged {

/// An error of a log, and the words for it.
class Error {
 public:
  enum class Kind : std::uint8_t { cqe, command, nccl };

  Error(Kind kind, const Event& event);

  void add_wqe(const Event& event);

  [[nodiscard]] bool is_flush() const;
  [[nodiscard]] bool is_command() const { return kind_ == Kind::command; }
  [[nodiscard]] bool is_query() const;
  [[nodiscard]] bool is_from_nccl() const { return kind_ == Kind::nccl; }
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  /// An address in an NCCL error as a packet capture names its host, or nothing.
  [[nodiscard]] std::string address(const BitField& field) const;

  /// "QP 0xb8 of mlx5_0", or the two hosts.
  [[nodiscard]] std::string place(const State& state) const;
  /// "transport retry counter exceeded (status 12)".
  [[nodiscard]] std::string cause() const;
  /// All that is known, in a sentence without its full stop.
  [[nodiscard]] std::string describe(const State& state) const;
  /// A sentence on where to look, or nothing.
  [[nodiscard]] std::string_view advice() const;

  Evidence evidence;
  ObjectId actor;
  ObjectId peer_host;

 private:
  [[nodiscard]] const Field* find(std::string_view name) const;
  [[nodiscard]] std::string describe_cqe(const State& state) const;
  [[nodiscard]] std::string describe_nccl(const State& state) const;

  Kind kind_;
  std::string name_;
  Fields fields_;
  std::size_t byte_count_;
};

}  // namespace fabscope::mlx5::logged
