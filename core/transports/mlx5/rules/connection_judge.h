#pragma once

#include "core/rules/judge.h"
#include "core/transports/mlx5/wire/descriptors.h"
#include "core/transports/mlx5/wire/events.h"
#include "core/transports/roce/wire/flat_table.h"

namespace fabscope::mlx5 {

/// A judge that keeps `Notes` on each connection whose creation it saw, and is shown the events
/// about that connection and its children.
template <class Notes>
class ConnectionJudge : public Judge {
 protected:
  struct Case : Notes {
    ObjectId connection = ObjectId::none;
    ObjectId sq = ObjectId::none;
    ObjectId rq = ObjectId::none;
    ObjectId cq = ObjectId::none;
    ObjectId backlog = ObjectId::none;
  };

  /// `kinds` must include `object`.
  ConnectionJudge(const Court& court, std::initializer_list<Kind> kinds,
                  Interest of_any = std::initializer_list<Action>())
      : Judge(court, OldInterest{of_any, transport_name, kinds}) {}

  virtual void judge_connection(const Event& event, Case& notes) = 0;

  [[nodiscard]] bool is_active(const Case& notes) const {
    const Object* connection = state_.find(notes.connection);
    return connection != nullptr && connection->state == names::active;
  }

  /// An empty ring where there is none.
  [[nodiscard]] const RingState& ring(ObjectId id) const {
    const auto* found = state_.template find<RingState>(id);
    return found == nullptr ? no_ring_ : *found;
  }

  [[nodiscard]] Case* find_case(ObjectId id) { return cases_.find(id); }

 public:
  void judge(const Event& event) override {
    if (event.transport != transport_name) return;
    const bool created = event.action == Action::created;
    if (created && event.values[creation::type] == raw(ObjectType::endpoint)) {
      cases_.find_or_add(event.object).first.connection = event.object;
      return;
    }
    const Object* object = state_.find(event.object);
    Case* notes = find_case(event.object);
    if (notes == nullptr)
      notes = find_case(object == nullptr ? event.object_at(creation::parent) : object->parent);
    if (notes == nullptr) return;
    if (created && event.values[creation::type] == raw(ObjectType::ring)) {
      if (event.name == names::sq) notes->sq = event.object;
      if (event.name == names::rq) notes->rq = event.object;
      if (event.name == names::cq) notes->cq = event.object;
      if (event.name == names::backlog) notes->backlog = event.object;
    }
    judge_connection(event, *notes);
    if (event.action == Action::destroyed) cases_.erase(event.object);
  }

 private:
  struct Entry : Case {
    ObjectId key = ObjectId::none;
  };

  roce::FlatTable<Entry, std::hash<ObjectId>> cases_;
  RingState no_ring_;
};

}  // namespace fabscope::mlx5
