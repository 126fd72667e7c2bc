#pragma once

#include <memory>

namespace fabscope {

/// Keeps a piece of a device's work back until it is released. Copies share their state, and the
/// default one holds nothing.
class Hold {
 public:
  [[nodiscard]] static Hold begin() {
    Hold made;
    made.is_on_ = std::make_shared<bool>(true);
    return made;
  }

  [[nodiscard]] bool is_on() const { return is_on_ && *is_on_; }
  void release() const {
    if (is_on_) *is_on_ = false;
  }

 private:
  std::shared_ptr<bool> is_on_;
};

}  // namespace fabscope
