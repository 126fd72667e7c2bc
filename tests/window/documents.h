#pragma once

// The window's model, without a display.

#include "app/gui/model/live/interventions.h"
#include "app/gui/model/saving.h"
#include "tests/support/shell.h"

namespace fabscope::test {

using gui::Document;

class Documents : public Shell {
 protected:
  /// A name with a dot is a file in the test's folder.
  [[nodiscard]] std::unique_ptr<Document> open(const std::string& name,
                                               const RunConfig& variation = {}) const {
    const gui::Opening opening(registry(), name.contains('.') ? path(name).string() : name,
                               variation, gui::Opening::IfEmpty::refuse);
    return std::make_unique<Document>(registry(), opening.result({}).value_or(gui::Opened()),
                                      path("state"));
  }

  static void filter(Document& document, std::string_view text) {
    document.set_filter(Filter::parse(text, registry().filter_scope()));
  }

  static void go_to_next(Document& document, std::string_view text) {
    filter(document, text);
    document.step(1);
    document.work();
  }

  /// Saves the run as a.fabcap, and expects `replay` to reproduce it.
  void save_and_replay(Document& document) const {
    document.work();
    save_as(document, path("a.fabcap"), Overwrite::allow);
    document.work();
    EXPECT_FALSE(document.has_unsaved_work);
    const Ran ran = sh("fabscope replay a.fabcap");
    EXPECT_THAT(ran, Exits(0));
    EXPECT_EQ(ran.err, "");
  }

  [[nodiscard]] std::size_t saved_count(const std::string& condition) const {
    return sh(fmt::format("fabscope events a.fabcap --json --filter '{}'", condition))
        .json()
        .size();
  }
};

}  // namespace fabscope::test
