// Each test makes one mistake that a GPU would punish, and expects the emulator to show it.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "tests/unit/emulator/harness.cuh"

namespace warpseq::test {
namespace {

constexpr uint32_t kGarbage = 0xa5a5a5a5;

void check_aborts(const std::string& message, const std::function<void(Worker&)>& mistake) {
  const TempFolder folder;
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, [](int) { _exit(1); });
    std::freopen(folder.path("log").c_str(), "w", stderr);
    std::setbuf(stderr, nullptr);
    on_gpu(mistake);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  const std::string log = read_file(folder.path("log"));
  INFO(log);
  CHECK(status != 0);
  CHECK(log.find(message) != std::string::npos);
}

template <class Body>
void check_kernel_aborts(const std::string& message, Shape shape, Body body) {
  check_aborts(message, [&](Worker& worker) { run_threads(worker, shape, body); });
}

TEST_CASE("host code cannot touch device memory") {
  check_aborts("host code touched device memory", [](Worker& worker) { worker.alloc<int>(1)[0] = 1; });
}

TEST_CASE("a kernel cannot touch host memory, and the trace names the line") {
  const std::vector<int> items(32);
  const auto read = [host = items.data()](int thread) { return host[thread]; };
  check_kernel_aborts("faults.cu:" + std::to_string(__LINE__ - 1), {1, 32}, read);
  check_kernel_aborts("Is it a host pointer?", {1, 32}, read);
}

TEST_CASE("shared memory has bounds") {
  check_kernel_aborts("in thread 4 of block 0", {1, 5, 16}, [](int thread) { return dynamic_shared<int>()[thread]; });
  check_kernel_aborts("index 4 out of bounds", {1, 5}, [](int thread) {
    __shared__ int items[4];
    return items[thread];
  });
}

TEST_CASE("a vector load must be aligned") {
  check_kernel_aborts("misaligned address", {1, 1, 32}, [](int) {
    const uint4 words = *reinterpret_cast<uint4*>(dynamic_shared<int>() + 1);
    return words.x;
  });
}

TEST_CASE("a shape past a GPU's limits is refused") {
  check_kernel_aborts("1025 threads", {1, 1025}, [](int) { return 0; });
  check_kernel_aborts("bytes of shared memory", {1, 32, 228 << 10}, [](int) { return 0; });
}

TEST_CASE("lanes that wait in different places are a deadlock") {
  check_kernel_aborts("deadlock in warp 0", {1, 32}, [](int thread) {
    if (thread < 16) __syncwarp();
    __syncthreads();
    return 0;
  });
}

TEST_CASE("fresh device memory and every block's shared memory hold garbage") {
  on_gpu([](Worker& worker) { CHECK(worker.fetch(worker.alloc<uint32_t>(1).data()) == kGarbage); });
  const auto swap_in_zeros = [](int) {
    __shared__ uint32_t fixed;
    return atomicExch(&fixed, 0) & atomicExch(dynamic_shared<uint32_t>(), 0);
  };
  CHECK(run_threads({2, 1, 4}, swap_in_zeros) == std::vector<int64_t>{kGarbage, kGarbage});
}

TEST_CASE("a download arrives only with the synchronisation") {
  on_gpu([](Worker& worker) {
    const Span<int> there = to_worker(worker, std::vector{7});
    const Span<int> here = worker.staging<int>(1);
    here[0] = 0;
    worker.copy(here, there);
    CHECK(here[0] == 0);
    worker.synchronize();
    CHECK(here[0] == 7);
  });
}

TEST_CASE("the reverse order exposes a missing barrier") {
  const auto broadcast = [](int thread) {
    __shared__ uint32_t value;
    if (thread == 0) value = 7;
    return value;
  };
  setenv("WARPSEQ_EMULATOR_ORDER", "reverse", 1);
  CHECK(run_threads({1, 64}, broadcast).back() == kGarbage);
  setenv("WARPSEQ_EMULATOR_ORDER", "forward", 1);
  CHECK(run_threads({1, 64}, broadcast).back() == 7);
}

}  // namespace
}  // namespace warpseq::test
