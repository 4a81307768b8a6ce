#include <sched.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "libcore/runtime/runtime.hpp"

namespace warpseq {
namespace {

namespace fs = std::filesystem;

/// The cores that one cgroup's quota allows, in version 2 or version 1 of its files; infinity without a quota.
double quota_of(const fs::path& group) {
  double quota = 0, period = 0;
  std::ifstream(group / "cpu.max") >> quota >> period;
  std::ifstream(group / "cpu.cfs_quota_us") >> quota;
  std::ifstream(group / "cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : HUGE_VAL;
}

/// The tightest quota of this process's cgroups and their parents.
double cgroup_quota() {
  double cores = HUGE_VAL;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && (controllers + ",").find("cpu,") == std::string::npos) continue;
    fs::path group = fs::path("/sys/fs/cgroup") / controllers;
    cores = std::min(cores, quota_of(group));
    for (const fs::path& step : fs::path(path).relative_path()) cores = std::min(cores, quota_of(group /= step));
  }
  return cores;
}

}  // namespace

int available_threads() {
  std::vector<cpu_set_t> affinity(8);
  const size_t bytes = affinity.size() * sizeof(cpu_set_t);
  const int cores = sched_getaffinity(0, bytes, affinity.data()) == 0 ? CPU_COUNT_S(bytes, affinity.data()) : 1;
  return static_cast<int>(std::min<double>(cores, std::ceil(cgroup_quota())));
}

}  // namespace warpseq
