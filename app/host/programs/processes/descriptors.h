#pragma once

#include <poll.h>
#include <sys/types.h>

#include <map>

#include "app/host/libraries/wire/wire.h"
#include "core/hosting/service.h"

namespace fabscope::host {

/// The real descriptor of each endpoint that has one: one end of a pair of sockets, which we make
/// readable, writable or hung up as the endpoint is. The kernel tells us when its last copy is
/// closed.
class Descriptors {
 public:
  /// The machine's number for the endpoint.
  using Id = std::uint64_t;

  /// Gives the program's end. Throws InputError.
  wire::File open(Id id, ProgramId owner, const Service& service);
  /// 0 if it is none of ours. The endpoint is then counted as that program's.
  Id identify(const wire::File& file, ProgramId user);

  /// Raises what has become true, and gives whether anything has.
  bool update();
  /// Takes back what no longer is, which needs the program's end.
  void lower(Id id, const wire::File& file);

  /// While a program is in the call that closes it, the end of the descriptor is that call's to
  /// see.
  void set_closer(Id id, ProgramId closer);
  void forget_closer(ProgramId closer);
  /// Adds an entry for each of `ids`, which hangs up when it is closed without a closer.
  void add_waits(std::vector<pollfd>& waits) const;
  /// Forgets the descriptor if its last copy has been closed, and then gives the call that closes
  /// its endpoint, as its last user's.
  std::optional<ProgramCall> take_if_closed(Id id);
  [[nodiscard]] std::vector<Id> ids() const;

 private:
  struct Entry {
    wire::File ours;
    ino_t inode = 0;  ///< Of the program's end.
    const Service* service = nullptr;
    ProgramCall poll;  ///< By its last user.
    ProgramId closer = no_program;
    std::optional<std::uint64_t> readiness_seen;
    bool readable = false;
    bool writable = false;
    bool hung_up = false;
  };

  static bool shows(Entry& entry, std::uint32_t asked, std::int64_t event);
  static void hang_up(Entry& entry);

  std::map<Id, Entry> entries_;
  std::map<ino_t, Id> by_inode_;
};

}  // namespace fabscope::host
