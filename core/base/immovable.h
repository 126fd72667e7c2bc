#pragma once

namespace fabscope {

/// A base for what others hold by reference: polymorphic, and never copied or moved.
class Immovable {
 public:
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
  virtual ~Immovable() = default;
};

}  // namespace fabscope
