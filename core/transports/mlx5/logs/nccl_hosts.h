#pragma once

#include <map>
#include <string>

namespace fabscope::mlx5 {

/// One end of a connection, as a line of NCCL's names it. Any part may be empty.
struct NcclEnd {
  std::string host;
  std::string socket;
  std::string gid;
};

/// A rank logs its own host by name, and its peer by addresses. This gives each host one name.
class NcclHosts {
 public:
  /// All parts of the end are of one host.
  void learn(const NcclEnd& end);
  /// Call once all is learnt.
  void settle();
  /// Its name if any line gives it, or else its socket's address, or else its GID.
  [[nodiscard]] std::string name_of(const NcclEnd& end) const;

 private:
  /// An address that two claim, as a container's or a redacted one may be, stands for neither.
  class Claims {
   public:
    void add(const std::string& address, const std::string& owner);
    [[nodiscard]] std::string owner_of(const std::string& address) const;

    std::map<std::string, std::string> owners;
  };

  Claims hosts_;    ///< By GID or socket address.
  Claims sockets_;  ///< By GID.
};

}  // namespace fabscope::mlx5
