#pragma once

#include <memory>
#include <utility>

namespace fabscope::roce {

/// An optional value that lies elsewhere. A connection that has no trouble then takes few lines of
/// memory, each of which is a cache miss when thousands take turns.
template <class T>
class Rare {
 public:
  Rare() = default;
  Rare(const Rare& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(const Rare& other) {
    if (this != &other) *this = Rare(other);
    return *this;
  }
  Rare& operator=(Rare&&) noexcept = default;
  ~Rare() = default;

  Rare& operator=(T value) {
    if (value_)
      *value_ = std::move(value);
    else
      value_ = std::make_unique<T>(std::move(value));
    return *this;
  }
  void reset() { value_.reset(); }
  /// Leaves this one empty.
  [[nodiscard]] Rare take() { return std::move(*this); }

  explicit operator bool() const { return value_ != nullptr; }
  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace fabscope::roce
