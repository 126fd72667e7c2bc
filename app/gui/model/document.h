#pragma once

#include "app/gui/model/capture/connection_packets.h"
#include "app/gui/model/capture/history.h"
#include "app/gui/model/capture/judgement.h"
#include "app/gui/model/capture/link_totals.h"
#include "app/gui/model/capture/listing.h"
#include "app/gui/model/capture/state_paths.h"
#include "app/gui/model/live/live_run.h"
#include "app/gui/model/opening.h"
#include "replay/store/bookmarks.h"

namespace fabscope::gui {

/// How the current event moves by itself, and what stops it.
struct Playback {
  bool playing = false;
  double events_per_second = 30;
  bool breaks_on_finding = true;
  Filter break_filter;
  bool follows_end = false;  ///< Of a capture that another process is writing.
};

/// An event that the inspector shows in place of the current one: what a slot holds.
struct Peek {
  Seq seq = Seq::none;
  std::string title;
};

/// What is open, and the one current event that every pane follows. It knows nothing of drawing.
class Document : Immovable {
 public:
  /// Bookmarks that cannot go into the file itself are kept below `state_folder`, if there is one.
  /// Throws InputError.
  Document(const Registry& known, Opened opened, std::filesystem::path state_folder = {});

  const Registry& registry;
  ObjectId selected = ObjectId::none;
  std::optional<Peek> peek;
  std::optional<TimeRange> range;  ///< What has been measured by dragging.
  std::optional<TimeRange> zoom;   ///< What the graphs and the timeline show, unless that is all.
  Playback playback;
  std::string remark;  ///< On what has just happened, for the window to show and clear.
  bool has_unsaved_work = false;
  std::uint64_t searched_count = 0;  ///< The size of the search that chose this run, if one did.

  [[nodiscard]] const Opened& opened() const { return opened_; }
  [[nodiscard]] const std::string& file() const { return opened_.file; }
  [[nodiscard]] std::string title() const;
  /// What the user should know about the file, or nothing.
  [[nodiscard]] std::string warning() const;
  /// Null until a live run has ended, or the capture has been judged.
  [[nodiscard]] const StatedVerdict* verdict() const { return verdict_ ? &*verdict_ : nullptr; }
  /// Null until there is a verdict, and if the trace cannot be checked.
  [[nodiscard]] const std::shared_ptr<const Survey>& survey() const { return survey_; }
  /// False if there is more to the trace than can be read, or it is damaged.
  [[nodiscard]] bool is_whole() const { return source_->is_whole() && opened_.is_read_whole; }
  [[nodiscard]] Source& source() const { return *source_; }
  [[nodiscard]] Listing& listing() { return listing_; }
  /// It changes when the events or findings that the filter lists do, which ends what these lend.
  [[nodiscard]] std::uint64_t listed_version() { return listed().version; }
  /// Those whose events the filter lists.
  [[nodiscard]] std::span<const Finding* const> listed_findings() { return listed().findings; }
  /// "12", or "3 of 12".
  [[nodiscard]] std::string listed_findings_text();
  /// Of that imported packet's connection, also beyond the history. Empty for any other event, and
  /// until there is a survey. They last until the history changes.
  [[nodiscard]] std::span<const Transit> connection_packets(const Event& packet);
  /// Null without a filter.
  [[nodiscard]] std::shared_ptr<const EventSet> listed_events();
  [[nodiscard]] StatePaths& state_paths() { return state_paths_; }
  [[nodiscard]] LinkTotals& link_totals() { return link_totals_; }
  /// Null unless a scenario runs in this window.
  [[nodiscard]] LiveRun* live() const { return live_.get(); }
  [[nodiscard]] bool can_grow() const { return live_ && !live_->run().ended(); }
  /// It is a capture of programs that `host` ran, which the window cannot run again.
  [[nodiscard]] bool is_hosted() const { return is_hosted_; }
  /// Its writer is another process, or was.
  [[nodiscard]] bool is_unfinished() const { return !live_ && !source_->metadata().complete; }
  /// It changes when the events are replaced by those of another run.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  [[nodiscard]] Seq cursor() const { return state_.seq(); }
  [[nodiscard]] const Event& event() const { return *event_; }
  /// After the current event.
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] std::span<const Object* const> objects() const { return objects_; }
  [[nodiscard]] const History& history() const { return *history_; }
  /// It changes when the history does, which ends all that was borrowed from it.
  [[nodiscard]] std::pair<std::uint64_t, Seq> history_version() const {
    return {history_count_, history_->state().seq()};
  }
  [[nodiscard]] std::span<const Finding> findings_here() const {
    return source_->findings(cursor(), cursor());
  }
  /// The objects that the findings on the current event are about.
  [[nodiscard]] std::span<const ObjectId> involved() const { return involved_; }
  [[nodiscard]] bool is_involved(ObjectId id) const;
  /// It is involved, selected, or what the current event is about.
  [[nodiscard]] bool is_lit(ObjectId id) const;
  /// A value of the event that made the object.
  [[nodiscard]] std::optional<std::uint64_t> origin(const Object& object, std::string_view field);
  /// What the inspector and the columns show of an event, beyond the `common_fields`.
  [[nodiscard]] Fields fields_of(const Event& event, const State& state);
  /// Null if it cannot be read by the deadline.
  [[nodiscard]] const Row* row(Seq seq, Deadline deadline = {}) {
    return listing_.describe(seq, history_->state(), deadline);
  }

  /// To the nearest event that there is. A live run goes on until it has that event.
  void move_to(Seq seq);
  /// By rows of the list, so that a filter narrows it.
  void step(std::int64_t rows);
  void go_to_finding(bool forwards);
  void go_to_bookmark(bool forwards);
  /// To the next event about the selected object, or else about the current event's.
  void go_to_change(bool forwards);
  /// To what failed the run, or else the worst finding, or else the last traffic.
  void go_to_telling_event();
  /// It has gone there by itself, and has not been moved since.
  [[nodiscard]] bool is_at_telling_event() const { return told_ == cursor(); }
  /// Returns to where the cursor was before its latest jump.
  void go_back();
  /// Looks for what was last written to a slot, and makes that the `peek`.
  void peek_at_slot(ObjectId ring, std::uint64_t slot);
  void set_filter(Filter filter);
  void play_or_pause();

  [[nodiscard]] const Bookmarks& bookmarks() const { return bookmarks_; }
  /// Saves it at once; no note takes the bookmark away. Throws InputError.
  void set_bookmark(Seq seq, const std::optional<std::string>& note);

  /// Shows this run from now on, at that event. It shares the events up to there with the last.
  void adopt(std::shared_ptr<LiveRun> run, Seq seq);
  /// Takes in what the live run has added.
  void catch_up();
  /// From now on bookmarks go to that copy as well.
  void note_saved(const std::filesystem::path& copy);
  /// If a scenario is what is open, that file is from now on.
  void note_scenario_saved(const std::filesystem::path& path, const std::string& text);

  /// Throws InputError if another is under way that does not give way.
  void start(IncrementalJob job);
  [[nodiscard]] bool has_job() const { return job_ != nullptr; }
  [[nodiscard]] std::optional<Progress> progress() const;
  void cancel();
  /// Plays and does jobs until the deadline. Returns true if there is more to do. Only without a
  /// deadline does it wait for the verdict.
  bool work(Deadline deadline = {}, Time elapsed = {});
  /// The latest `work` had nothing to do on this thread.
  [[nodiscard]] bool is_resting() const { return is_resting_; }
  /// Looks whether another process has added to the capture, or has just paused, which it returns.
  bool poll();

 private:
  using Test = std::function<bool(const Event&)>;

  struct Listed {
    std::tuple<std::uint64_t, std::uint64_t, Seq, Seq> key;
    std::uint64_t version = 0;
    std::vector<const Finding*> findings;
    std::shared_ptr<const EventSet> events;  ///< Once they have been asked for.
  };

  Listed& listed();
  void show(Seq seq);
  void note_involved();
  void start_move(std::string label, std::function<bool(Progress&)> piece) {
    start({{std::move(label)}, std::move(piece), true});
  }
  /// Starts a job that looks for the nearest such event after or before the current one.
  void find(std::string label, bool forwards, Test test, std::function<void(Seq)> found);
  bool do_a_piece();
  /// Starts the judging when it is due, and takes its result. Returns true if it had work.
  bool judge(Deadline deadline);
  void take_in(Judgement judgement);
  void forget_verdict();
  /// Of the event that a failure or the worst finding is about, if there is one.
  [[nodiscard]] Seq failing_event() const;
  void play(Deadline deadline, Time elapsed);
  /// Plays up to the event, and returns false if something stops it first.
  bool play_to(Seq target);
  [[nodiscard]] std::filesystem::path bookmark_file() const;

  Opened opened_;
  std::filesystem::path state_folder_;
  std::shared_ptr<LiveRun> live_;
  std::unique_ptr<Source> source_;
  bool is_hosted_;
  Listing listing_;
  std::uint64_t filter_count_ = 1;
  Listed listed_;
  StatePaths state_paths_;
  LinkTotals link_totals_;
  std::uint64_t generation_ = 0;

  std::unique_ptr<BackgroundJob<Judgement>> judging_;
  std::optional<StatedVerdict> verdict_;
  std::shared_ptr<const Survey> survey_;
  PacketTiming timing_;
  std::size_t unlisted_finding_count_ = 0;
  bool has_just_grown_ = false;  ///< It is judged once its writer pauses.
  bool has_had_a_frame_ = false;
  bool is_resting_ = false;

  State before_history_;
  std::unique_ptr<History> history_;
  std::uint64_t history_count_ = 0;
  /// By rows of the survey's table.
  std::map<std::size_t, ConnectionPackets> connection_packets_;
  std::pair<std::uint64_t, Seq> packets_history_;
  State state_;
  EventPtr event_;
  std::vector<const Object*> objects_;
  std::vector<ObjectId> involved_;
  std::map<ObjectId, std::map<std::string, std::uint64_t, std::less<>>> origins_;
  std::vector<Seq> jumps_;
  Seq told_ = Seq::none;  ///< The telling event, while later findings may yet tell more.

  Bookmarks bookmarks_;
  std::filesystem::path saved_copy_;
  std::shared_ptr<IncrementalJob> job_;
  double owed_events_ = 0;
};

}  // namespace fabscope::gui
