#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "stages/hmmscan/profile.hpp"

namespace warpseq::hmmscan {

/// The profiles of a run, which threads of its own read while a GPU starts and searches the first of them.
class Library {
 public:
  struct Part {
    std::vector<const Profile*> profiles;  ///< never none
    bool last = false;
  };

  /// Starts to read `options.profiles`.
  Library(const Options& options, int threads);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  /// All that was read since the part before, once that is over `least_nodes` or the file has ended. Throws what the
  /// reading threw.
  Part next_part(uint64_t least_nodes);
  /// To be looked into only after the last part.
  [[nodiscard]] const Profiles& profiles() const { return profiles_; }

 private:
  void read(const Options& options, int threads);
  void keep(std::vector<Profile>& parsed);

  std::deque<Arena> node_memory_;  ///< for each thread
  std::mutex mutex_;
  std::condition_variable grown_;
  Profiles profiles_;
  size_t given_ = 0;
  uint64_t waiting_nodes_ = 0;
  std::exception_ptr failure_;
  bool ended_ = false;
  std::atomic<bool> abandoned_ = false;
  std::jthread thread_;
};

}  // namespace warpseq::hmmscan
