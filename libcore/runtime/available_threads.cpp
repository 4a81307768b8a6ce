#include <sched.h>
#include <unistd.h>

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

/// The same for its bytes of memory.
double memory_limit_of(const fs::path& group) {
  double bytes = 0;
  std::ifstream(group / "memory.max") >> bytes;
  std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? bytes : HUGE_VAL;
}

/// The tightest limit of this process's cgroups and their parents.
double cgroup_limit(const std::string& controller, double (*limit_of)(const fs::path&)) {
  double limit = HUGE_VAL;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && (controllers + ",").find(controller + ",") == std::string::npos) continue;
    fs::path group = fs::path("/sys/fs/cgroup") / controllers;
    limit = std::min(limit, limit_of(group));
    for (const fs::path& step : fs::path(path).relative_path()) limit = std::min(limit, limit_of(group /= step));
  }
  return limit;
}

}  // namespace

int available_threads() {
  std::vector<cpu_set_t> affinity(8);
  const size_t bytes = affinity.size() * sizeof(cpu_set_t);
  const int cores = sched_getaffinity(0, bytes, affinity.data()) == 0 ? CPU_COUNT_S(bytes, affinity.data()) : 1;
  return static_cast<int>(std::min<double>(cores, std::ceil(cgroup_limit("cpu", quota_of))));
}

uint64_t available_memory() {
  const double installed = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return static_cast<uint64_t>(std::min(installed, cgroup_limit("memory", memory_limit_of)));
}

}  // namespace warpseq
