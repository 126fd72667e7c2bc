#pragma once

#include <unordered_set>

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// What the filter leaves of the events and objects around the current one, and which objects the
/// findings are about. The views narrow and order their rows by it.
class Relevance {
 public:
  /// Once in each frame. Returns true if any answer may have changed.
  bool update(Document& document);

  [[nodiscard]] bool narrows() const { return narrows_; }
  /// For an event of the history.
  [[nodiscard]] bool lists(Seq seq) const;
  [[nodiscard]] bool lists(const Transit& transit) const;
  /// Whether any event of the thread is listed, from the one to the other.
  [[nodiscard]] bool lists_any(ObjectId thread, Seq first, Seq last) const;
  /// Whether a listed event nearby is about the object, a part of it, or what it is a part of.
  [[nodiscard]] bool keeps(ObjectId id, const State& state) const;
  /// Of the worst warning or error, at any time, about the object or a part of it.
  [[nodiscard]] std::optional<Severity> trouble_of(ObjectId id) const;

 private:
  void narrow(Document& document);
  void note_subject(ObjectId id, const State& state);
  /// A simulated packet is an event of a port, but is about the queue pair that it is sent to.
  void note_addressees(const History& history);
  void note_listed(const Event& event, const State& state);
  void note_all_troubles(const Document& document);
  /// `event` is the finding's, if it is at hand.
  void note_trouble(const Finding& finding, const Event* event, const State& state);

  std::tuple<std::pair<std::uint64_t, Seq>, std::string, bool, bool> listed_for_;
  bool narrows_ = false;
  std::vector<Seq> listed_;
  std::unordered_map<ObjectId, std::vector<Seq>> listed_by_thread_;
  std::unordered_set<ObjectId> subjects_;
  std::unordered_set<ObjectId> wholes_;  ///< The subjects, and what they are parts of.

  std::optional<std::pair<std::uint64_t, std::uint64_t>> troubles_for_;
  std::unordered_map<ObjectId, Severity> troubles_;
};

}  // namespace fabscope::gui
