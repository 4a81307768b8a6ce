#include "libcore/cli/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

constexpr double kBarSeconds = 0.2;
constexpr double kFirstLineSeconds = 10;
constexpr int kBarWidth = 30;

}  // namespace

Log::Log(std::string program, bool quiet)
    : program_(std::move(program)),
      quiet_(quiet),
      on_terminal_(isatty(STDERR_FILENO) == 1),
      next_progress_(on_terminal_ ? kBarSeconds : kFirstLineSeconds) {}

Log::~Log() { erase_bar(); }

void Log::info(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  if (!quiet_) print(message);
}

void Log::warn(std::string_view message) {
  const std::scoped_lock lock(mutex_);
  print(fmt::format("warning: {}", message));
}

void Log::progress(uint64_t done, std::string_view unit, double fraction) {
  const std::scoped_lock lock(mutex_);
  const double now = seconds();
  if (quiet_ || now < next_progress_) return;
  fraction = std::min(fraction, 1.0);
  std::string status = fmt::format("{} {}", with_commas(done), unit);
  if (fraction >= 0) status += fmt::format(" ({:.0f}%)", 100 * fraction);
  if (!on_terminal_) {
    next_progress_ = 2 * now;
    return print(fmt::format("{} after {:.0f} s", status, now));
  }
  next_progress_ = now + kBarSeconds;
  if (fraction >= 0) {
    status = fmt::format("[{:<{}}] {}", std::string(static_cast<size_t>(fraction * kBarWidth), '#'), kBarWidth, status);
  }
  std::fprintf(stderr, "\r%s\033[K", status.c_str());
  bar_drawn_ = true;
}

double Log::seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

void Log::print(std::string_view message) {
  erase_bar();
  std::fputs(fmt::format("{}: {}\n", program_, message).c_str(), stderr);
}

void Log::erase_bar() {
  if (std::exchange(bar_drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace warpseq
