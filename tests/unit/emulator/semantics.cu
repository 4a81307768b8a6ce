// Expected values are those of the CUDA C++ Programming Guide and the CUDA Math API.
#include <cuda_fp16.h>

#include "tests/unit/emulator/harness.cuh"

namespace warpseq::test {
namespace {

template <class Body>
void check_threads(Shape shape, Body body, const std::function<int64_t(int)>& expected) {
  const std::vector<int64_t> results = run_threads(shape, body);
  for (size_t i = 0; i < results.size(); ++i) CHECK(results[i] == expected(static_cast<int>(i % shape.threads)));
}

TEST_CASE("a barrier publishes shared memory to the whole block, and counts votes") {
  const auto mirror = [](int thread) {
    __shared__ alignas(16) int fixed[100];
    fixed[thread] = thread;
    dynamic_shared<int>()[thread] = 1000 * thread;
    const int multiples_of_three = __syncthreads_count(thread % 3 == 0);
    return fixed[99 - thread] + dynamic_shared<int>()[99 - thread] + multiples_of_three;
  };
  check_threads({3, 100, 400}, mirror, [](int thread) { return 1001 * (99 - thread) + 34; });
}

TEST_CASE("shuffles stay within their width") {
  check_threads({1, 64}, [](int t) { return __shfl_sync(kFullWarp, t, 11, 8); }, [](int t) { return t / 8 * 8 + 3; });
  check_threads(
      {1, 64}, [](int t) { return __shfl_up_sync(kFullWarp, t, 2, 8); }, [](int t) { return t % 8 < 2 ? t : t - 2; });
  check_threads(
      {1, 64}, [](int t) { return __shfl_down_sync(kFullWarp, t, 2, 8); }, [](int t) { return t % 8 > 5 ? t : t + 2; });
  check_threads({1, 64}, [](int t) { return __shfl_xor_sync(kFullWarp, t, 8, 8); }, [](int t) { return t & ~8; });
}

TEST_CASE("groups of one warp run collectives of their own") {
  const auto sum_twice = [](int thread) {
    const unsigned group = __match_any_sync(kFullWarp, thread % 2);
    const int sum = __reduce_add_sync(group, thread);
    return thread % 2 == 0 ? sum : __reduce_min_sync(group, sum - 10 * thread);
  };
  check_threads({1, 32}, sum_twice, [](int thread) { return thread % 2 == 0 ? 240 : 256 - 310; });
}

TEST_CASE("threads that have left are not waited for") {
  const auto vote = [](int thread) -> unsigned {
    if (thread >= 5) return 0;
    __syncthreads();
    return __ballot_sync(kFullWarp, thread != 1);
  };
  check_threads({1, 40}, vote, [](int thread) { return thread < 5 ? 0b11101 : 0; });
}

TEST_CASE("a thread that spins does not starve the one it waits for") {
  const auto wait_for_last = [](int thread) {
    __shared__ int flag;
    flag = 0;
    __syncthreads();
    if (thread == 32) atomicExch(&flag, 7);
    while (atomicAdd(&flag, 0) == 0) continue;
    return flag;
  };
  check_threads({1, 33}, wait_for_last, [](int) { return 7; });
}

TEST_CASE("several streams run at once, each with its own shared memory") {
  Runtime runtime("test", quiet_options(Device::gpu), {.streams_per_gpu = 4});
  std::vector<std::vector<int64_t>> sums(16);
  runtime.for_each(sums.size(), [&](Worker& worker, size_t item) {
    sums[item] = run_threads(worker, {50, 256}, [item](int) {
      __shared__ unsigned sum;
      sum = 0;
      __syncthreads();
      atomicAdd(&sum, item);
      __syncthreads();
      return sum;
    });
  });
  for (size_t item = 0; item < sums.size(); ++item) CHECK(sums[item] == std::vector<int64_t>(50 * 256, 256 * item));
}

#define CHECK_IN_KERNEL(condition) CHECK(run_threads({1, 1}, [=](int) { return condition; })[0] == 1)

TEST_CASE("integer intrinsics") {
  CHECK_IN_KERNEL(__clz(0) == 32);
  CHECK_IN_KERNEL(__brev(0x00000013) == 0xc8000000);
  CHECK_IN_KERNEL(__fns(0b101100, 0, 2) == 3);
  CHECK_IN_KERNEL(__byte_perm(0x33221100, 0x77665544, 0x0f52) == 0x00775522);
  CHECK_IN_KERNEL(__funnelshift_l(0x80000000, 1, 33) == 3);
  CHECK_IN_KERNEL(__funnelshift_rc(1, 2, 33) == 2);
  CHECK_IN_KERNEL(__dp4a(0x01ff, 0x0203, 10) == 9);
  CHECK_IN_KERNEL(__dp4a(0x01ffU, 0x0203U, 10U) == 777);
  CHECK_IN_KERNEL(__vaddus4(0xf0f00102, 0x200f0101) == 0xffff0203);
  CHECK_IN_KERNEL(__vsubss2(0x80000005, 0x00010007) == 0x8000fffe);
  CHECK_IN_KERNEL(__vcmpgts4(0x80017f00, 0) == 0x00ffff00);
  CHECK_IN_KERNEL(__viaddmax_s16x2(0x7fff0001, 0x00010002, 0xffff0002) == 0xffff0003);
  CHECK_IN_KERNEL(__vimax3_s16x2_relu(0xfff00001, 0xfff10009, 0xfff20003) == 0x00000009);
}

TEST_CASE("float intrinsics round as they are named") {
  CHECK_IN_KERNEL(__fadd_rd(1, 0x1p-30F) == 1);
  CHECK_IN_KERNEL(__fadd_ru(1, 0x1p-30F) == 1 + 0x1p-23F);
  CHECK_IN_KERNEL(__float2int_rn(2.5F) == 2);
  CHECK_IN_KERNEL(__float2int_rz(1e20F) == INT32_MAX);
  const half2 a = __floats2half2_rn(2048, -3), one = __float2half2_rn(1), c = __floats2half2_rn(3, 1);
  CHECK_IN_KERNEL(__low2float(__hfma2_relu(a, one, c)) == 2052);
  CHECK_IN_KERNEL(__high2float(__hfma2_relu(a, one, c)) == 0);
}

}  // namespace
}  // namespace warpseq::test
