// The threads that work on one region together: one on a CPU, and a warp on a GPU.
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::hmm {

/// The team of one thread.
struct Alone {
  static constexpr int kSize = 1;

  static int rank() { return 0; }
  static bool leads() { return true; }
  static void sync() {}
  /// The lowest rank that says yes, or `kSize`.
  static int first(bool yes) { return yes ? 0 : 1; }
  template <class T>
  static T from(T value, int /*rank*/) {
    return value;
  }
  /// A bit for each rank that says yes.
  static unsigned votes(bool yes) { return yes ? 1 : 0; }
  static void add(float& sum, float value) { sum += value; }
  static int sum(int value) { return value; }
  static int highest(int value) { return value; }
};

}  // namespace warpseq::hmm
