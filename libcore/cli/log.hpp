#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

namespace warpseq {

/// A run's messages on standard error. Safe to call from any thread.
class Log {
 public:
  Log(std::string program, bool quiet);
  ~Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  /// Prints "program: message", unless the run is quiet.
  void info(std::string_view message);
  /// Prints "program: warning: message", even if the run is quiet.
  void warn(std::string_view message);
  /// Redraws a bar on a terminal; in a log file, prints a line at ever longer intervals. A negative `fraction` means
  /// that the total is unknown.
  void progress(uint64_t done, std::string_view unit, double fraction);
  /// Since the run began.
  [[nodiscard]] double seconds() const;

 private:
  void print(std::string_view message);
  void erase_bar();

  std::string program_;
  bool quiet_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  double next_progress_;
  bool bar_drawn_ = false;
};

}  // namespace warpseq
