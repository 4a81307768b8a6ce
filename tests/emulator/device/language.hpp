// Included ahead of every .cu file: CUDA's keywords and built-in functions, in plain C++.
// __CUDA_ARCH__ stays undefined, so inline PTX gives way to its plain twin.
#pragma once

#include <cassert>
#include <cstdio>
#include <cstring>

#include "tests/emulator/device/atomics.hpp"
#include "tests/emulator/device/floats.hpp"
#include "tests/emulator/device/indices.hpp"
#include "tests/emulator/device/integers.hpp"
#include "tests/emulator/device/packed.hpp"
#include "tests/emulator/device/warp.hpp"

// The toolkit's headers are in by now, as a host compiler sees them: __global__ and __device__ mean nothing.
#define __CUDACC__ 1

// One host thread runs all the threads of a block, and one block at a time.
#undef __shared__
#define __shared__ thread_local

namespace warpseq::emulator {

template <std::size_t bytes>
constexpr std::size_t alignment() {
  return bytes;
}

template <class T>
constexpr std::size_t alignment() {
  return alignof(T);
}

}  // namespace warpseq::emulator

// nvcc takes `__shared__ alignas(16) int x`. After `thread_local`, g++ takes only its own attribute.
#define alignas(...) __attribute__((aligned(::warpseq::emulator::alignment<__VA_ARGS__>())))

#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
#define __builtin_assume(condition) assert(condition)

inline void __trap() { warpseq::emulator::fail("a kernel called __trap"); }

// Cache hints change no result.
#define WARPSEQ_HINTED_LOAD(name) \
  template <class T>              \
  T name(const T* address) {      \
    return *address;              \
  }
#define WARPSEQ_HINTED_STORE(name)                       \
  template <class T>                                     \
  void name(T* address, std::type_identity_t<T> value) { \
    *address = value;                                    \
  }

WARPSEQ_HINTED_LOAD(__ldg)
WARPSEQ_HINTED_LOAD(__ldca)
WARPSEQ_HINTED_LOAD(__ldcg)
WARPSEQ_HINTED_LOAD(__ldcs)
WARPSEQ_HINTED_LOAD(__ldcv)
WARPSEQ_HINTED_LOAD(__ldlu)
WARPSEQ_HINTED_STORE(__stcg)
WARPSEQ_HINTED_STORE(__stcs)
WARPSEQ_HINTED_STORE(__stwb)
WARPSEQ_HINTED_STORE(__stwt)
