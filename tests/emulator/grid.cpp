// A thread runs until it waits for others, and a warp until all its lanes do. So the first warp gets as far ahead
// of the rest as the barriers allow, and a missing barrier gives a wrong result in one of the two thread orders.
#include "tests/emulator/grid.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/emulator/checks.hpp"
#include "tests/emulator/device/indices.hpp"
#include "tests/emulator/fiber.hpp"
#include "tests/emulator/memory.hpp"

constinit thread_local uint3 threadIdx{};
constinit thread_local uint3 blockIdx{};
constinit thread_local dim3 blockDim;
constinit thread_local dim3 gridDim;

namespace warpseq::emulator {
namespace {

constexpr std::size_t kStackBytes = std::size_t{512} << 10;  // CUDA's limit on a thread's local memory.
constexpr auto kGarbageValue = static_cast<std::int64_t>(kGarbageByte * 0x0101010101010101ULL);

struct Lane {
  Fiber fiber;
  Collective operation = Collective::sync;
  unsigned mask = 0;
  unsigned source = 0;
  std::int64_t value = 0;
  std::int64_t result = 0;
};

/// The masks have a bit per lane. A live lane is running or in exactly one of the other four.
struct Warp {
  unsigned live = 0;
  unsigned ready = 0;
  unsigned yielded = 0;
  unsigned in_collective = 0;
  unsigned at_barrier = 0;
  std::array<Lane, kWarpLanes> lanes;
};

template <class Visit>
void for_each_lane(unsigned mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(static_cast<unsigned>(std::countr_zero(mask)));
}

std::int64_t combine(Collective operation, std::int64_t a, std::int64_t b) {
  switch (operation) {
    case Collective::add:
      return a + b;
    case Collective::min:
      return std::min(a, b);
    case Collective::max:
      return std::max(a, b);
    case Collective::bit_and:
      return a & b;
    case Collective::bit_xor:
      return a ^ b;
    default:
      return a | b;
  }
}

void compute_results(Warp& warp, Collective operation, unsigned group) {
  auto& lanes = warp.lanes;
  if (operation == Collective::shuffle) {
    for_each_lane(group, [&](unsigned i) {
      const unsigned source = lanes[i].source;
      lanes[i].result = (group >> source & 1) != 0 ? lanes[source].value : kGarbageValue;
    });
  } else if (operation == Collective::match) {
    for_each_lane(group, [&](unsigned i) {
      lanes[i].result = 0;
      for_each_lane(group, [&](unsigned j) { lanes[i].result |= std::int64_t{lanes[j].value == lanes[i].value} << j; });
    });
  } else {
    std::int64_t total = lanes[static_cast<unsigned>(std::countr_zero(group))].value;
    for_each_lane(group & (group - 1), [&](unsigned i) { total = combine(operation, total, lanes[i].value); });
    for_each_lane(group, [&](unsigned i) { lanes[i].result = total; });
  }
}

/// Completes the collective that `lane` waits in, if all its partners have arrived.
void try_collective(Warp& warp, unsigned lane) {
  const Lane& own = warp.lanes[lane];
  const unsigned group = own.mask & warp.live;
  if ((warp.in_collective & group) != group) return;
  bool same_call = true;
  for_each_lane(group, [&](unsigned i) {
    same_call = same_call && warp.lanes[i].mask == own.mask && warp.lanes[i].operation == own.operation;
  });
  if (!same_call) return;
  compute_results(warp, own.operation, group);
  warp.in_collective &= ~group;
  warp.ready |= group;
}

/// Runs one block at a time, and keeps its stacks from kernel to kernel.
class Multiprocessor {
 public:
  void run(const KernelCall& call);

  std::int64_t collective(Collective operation, unsigned mask, std::int64_t value, unsigned source) {
    if ((mask >> lane_ & 1) == 0) fail("lane %u is not in the mask %08x that it passed", lane_, mask);
    Warp& warp = warps_[warp_];
    Lane& own = warp.lanes[lane_];
    own.operation = operation;
    own.mask = mask;
    own.source = source;
    own.value = value;
    warp.in_collective |= 1U << lane_;
    try_collective(warp, lane_);
    suspend();
    return own.result;
  }

  unsigned barrier(bool vote) {
    warps_[warp_].at_barrier |= 1U << lane_;
    votes_ += vote ? 1 : 0;
    suspend();
    return barrier_result_;
  }

  void yield() {
    warps_[warp_].yielded |= 1U << lane_;
    suspend();
  }

  [[nodiscard]] unsigned lane() const { return lane_; }
  [[nodiscard]] void* dynamic_shared() const { return dynamic_shared_; }

 private:
  static void thread_main();
  void run_block(unsigned threads);
  void suspend() { run_next(warps_[warp_].lanes[lane_].fiber); }
  void run_next(Fiber& from);
  bool choose_warp();
  void wake_threads();

  std::vector<Warp> warps_;
  std::vector<std::byte*> stack_tops_;
  std::byte* arguments_ = allocate(Space::on_chip, kMostArgumentBytes);
  std::byte* shared_end_ = allocate(Space::on_chip, kMostSharedBytes) + kMostSharedBytes;
  std::byte* dynamic_shared_ = nullptr;
  void (*kernel_)(const void*) = nullptr;
  Fiber host_;
  unsigned warp_ = 0;
  unsigned lane_ = 0;
  unsigned votes_ = 0;
  unsigned barrier_result_ = 0;
  bool reversed_ = false;
};

constinit thread_local Multiprocessor* running = nullptr;

Multiprocessor& current() {
  if (running == nullptr) fail("host code called a device function");
  return *running;
}

void Multiprocessor::run(const KernelCall& call) {
  const char* order = std::getenv("WARPSEQ_EMULATOR_ORDER");
  reversed_ = order != nullptr && order == std::string_view("reverse");
  if (order != nullptr && !reversed_ && order != std::string_view("forward")) {
    fail("WARPSEQ_EMULATOR_ORDER is '%s', but must be 'forward' or 'reverse'", order);
  }
  kernel_ = call.run;
  std::memcpy(arguments_, call.arguments, call.argument_bytes);
  const unsigned threads = call.threads;
  gridDim = static_cast<unsigned>(call.blocks);
  blockDim = threads;

  warps_.assign((threads + kWarpLanes - 1) / kWarpLanes, {});
  while (stack_tops_.size() < threads) {
    const std::size_t stagger =
        stack_tops_.size() % kWarpLanes * 384;  // Keeps a warp's stacks in different cache sets.
    stack_tops_.push_back(allocate(Space::on_chip, kStackBytes) + kStackBytes - stagger);
  }

  // Dynamic shared memory ends at a guard page, so that an overrun faults.
  dynamic_shared_ = shared_end_ - (call.shared_bytes + 15) / 16 * 16;
  const std::span<std::byte> static_shared = prepare_access_checks(reinterpret_cast<const void*>(call.run));
  for (unsigned i = 0; i < gridDim.x; ++i) {
    blockIdx.x = reversed_ ? gridDim.x - 1 - i : i;
    fill_with_garbage(static_shared);
    fill_with_garbage({dynamic_shared_, shared_end_});
    run_block(threads);
  }
}

void Multiprocessor::run_block(unsigned threads) {
  for (unsigned i = 0; i < threads; ++i) {
    Warp& warp = warps_[i / kWarpLanes];
    warp.lanes[i % kWarpLanes].fiber = make_fiber(stack_tops_[i], thread_main);
    warp.live |= 1U << (i % kWarpLanes);
    warp.ready = warp.live;
  }
  warp_ = reversed_ ? static_cast<unsigned>(warps_.size()) - 1 : 0;
  running = this;
  run_next(host_);
  running = nullptr;
}

void Multiprocessor::thread_main() {
  Multiprocessor& self = *running;
  self.kernel_(self.arguments_);
  Warp& warp = self.warps_[self.warp_];
  warp.live &= ~(1U << self.lane_);
  for_each_lane(warp.in_collective, [&](unsigned lane) { try_collective(warp, lane); });
  self.suspend();
}

void Multiprocessor::run_next(Fiber& from) {
  if (warps_[warp_].ready == 0 && !choose_warp()) {
    wake_threads();
    if (!choose_warp()) return switch_fiber(from, host_);
  }
  Warp& warp = warps_[warp_];
  lane_ = static_cast<unsigned>(reversed_ ? 31 - std::countl_zero(warp.ready) : std::countr_zero(warp.ready));
  warp.ready &= ~(1U << lane_);
  threadIdx.x = warp_ * kWarpLanes + lane_;
  switch_fiber(from, warp.lanes[lane_].fiber);
}

bool Multiprocessor::choose_warp() {
  const auto count = static_cast<unsigned>(warps_.size());
  for (unsigned i = 0; i < count; ++i) {
    const unsigned candidate = reversed_ ? count - 1 - i : i;
    if (warps_[candidate].ready == 0) continue;
    warp_ = candidate;
    return true;
  }
  return false;
}

/// No thread is ready: resumes those that yielded, or else opens the barrier.
void Multiprocessor::wake_threads() {
  if (std::ranges::any_of(warps_, &Warp::yielded)) {
    for (Warp& warp : warps_) warp.ready = std::exchange(warp.yielded, 0);
    return;
  }
  const auto stuck = std::ranges::find_if(warps_, &Warp::in_collective);
  if (stuck != warps_.end()) {
    const Lane& first = stuck->lanes[static_cast<unsigned>(std::countr_zero(stuck->in_collective))];
    fail(
        "deadlock in warp %td: lanes %08x wait in warp collectives (the first with mask %08x), lanes %08x at "
        "__syncthreads",
        stuck - warps_.begin(), stuck->in_collective, first.mask, stuck->at_barrier);
  }
  barrier_result_ = std::exchange(votes_, 0);
  for (Warp& warp : warps_) warp.ready = std::exchange(warp.at_barrier, 0);
}

}  // namespace

void run_grid(const KernelCall& call) {
  static std::mutex mutex;
  static auto& idle = *new std::vector<std::unique_ptr<Multiprocessor>>;  // Outlives static users of the GPU.
  std::unique_lock lock(mutex);
  if (idle.empty()) idle.push_back(std::make_unique<Multiprocessor>());
  std::unique_ptr<Multiprocessor> multiprocessor = std::move(idle.back());
  idle.pop_back();
  lock.unlock();
  multiprocessor->run(call);
  lock.lock();
  idle.push_back(std::move(multiprocessor));
}

bool in_kernel() { return running != nullptr; }
unsigned lane_index() { return current().lane(); }
void* dynamic_shared_memory() { return current().dynamic_shared(); }
unsigned block_barrier(bool vote) { return current().barrier(vote); }

std::int64_t warp_collective(Collective operation, unsigned mask, std::int64_t value, unsigned source_lane) {
  return current().collective(operation, mask, value, source_lane);
}

void yield() {
  if (running != nullptr) running->yield();
}

}  // namespace warpseq::emulator
