// Atomics. They are real ones, because kernels on different streams run at the same time.
#pragma once

#include <type_traits>

#include "tests/emulator/simt.hpp"

namespace warpseq::emulator {

/// Replaces the value at `address` by `update(value)`, and returns the old one.
template <class T, class Update>
T atomic_update(T* address, Update update) {
  T old = *address;  // A plain load, which the alignment check sees.
  T next;
  do {
    next = static_cast<T>(update(old));
  } while (!__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  if (next == old) yield();  // The thread may be spinning on a lock or flag.
  return old;
}

}  // namespace warpseq::emulator

#define WARPSEQ_ATOMIC_IN_SCOPE(name, result)                                                         \
  template <class T>                                                                                  \
  T name(T* address, std::type_identity_t<T> value) {                                                 \
    return warpseq::emulator::atomic_update(address, [=]([[maybe_unused]] T old) { return result; }); \
  }
#define WARPSEQ_ATOMIC(name, result) WARPSEQ_ATOMIC_IN_SCOPE(name, result) WARPSEQ_ATOMIC_IN_SCOPE(name##_block, result)

WARPSEQ_ATOMIC(atomicAdd, old + value)
WARPSEQ_ATOMIC(atomicSub, old - value)
WARPSEQ_ATOMIC(atomicExch, value)
WARPSEQ_ATOMIC(atomicMin, value < old ? value : old)
WARPSEQ_ATOMIC(atomicMax, value > old ? value : old)
WARPSEQ_ATOMIC(atomicAnd, (old & value))
WARPSEQ_ATOMIC(atomicOr, old | value)
WARPSEQ_ATOMIC(atomicXor, old ^ value)
WARPSEQ_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
WARPSEQ_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return warpseq::emulator::atomic_update(address, [=](T old) { return old == expected ? value : old; });
}
