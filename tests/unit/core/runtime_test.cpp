#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <thread>

#include "libcore/cli/fail.hpp"
#include "libcore/runtime/algorithms.hpp"
#include "libcore/runtime/resident.hpp"
#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {

TEST_CASE("batches pass a gate in input order, even when some skip it") {
  for (const Device device : devices()) {
    Runtime runtime("test", quiet_options(device, 7), {});
    Gate gate;
    std::vector<size_t> passed, expected;
    runtime.for_each(300, [&](Worker& worker, size_t item) {
      std::this_thread::sleep_for(std::chrono::microseconds(mix_bits(item) % 300));
      if (item % 3 != 0) worker.in_order(gate, [&] { passed.push_back(item); });
    });
    for (size_t item = 0; item < 300; ++item) {
      if (item % 3 != 0) expected.push_back(item);
    }
    CHECK((passed == expected));
  }
}

TEST_CASE("the earliest batch's failure is the one reported, and no later batch passes a gate") {
  Runtime runtime("test", quiet_options(Device::cpu, 6), {});
  Gate gate;
  size_t passed = 0;
  const auto item = [&](Worker& worker, size_t index) {
    if (index == 20) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    if (index == 20 || index == 22) fail(Exit::bad_input, "item {}", index);
    worker.in_order(gate, [&] { ++passed; });
  };
  CHECK(message_of(Exit::bad_input, [&] { runtime.for_each(1'000'000, item); }) == "item 20");
  CHECK(passed == 20);
  runtime.for_each(5, item);
  CHECK(passed == 25);
}

TEST_CASE("work that the GPU refuses to start fails its batch") {
  for (const Device device : devices()) {
    if (device != Device::gpu) continue;
    Runtime runtime("test", quiet_options(device, 1), {});
    const auto scan_without_room = [](Worker& worker, size_t) {
      worker.run(ExclusiveSum<uint32_t>{worker.alloc_zeroed<uint32_t>(1 << 20), worker.alloc<std::byte>(1)});
    };
    CHECK_THROWS_AS(runtime.for_each(1, scan_without_room), Error);
  }
}

TEST_CASE("each track's batches pass its gate in order, and the workers gather on the tracks that are left") {
  for (const Device device : devices()) {
    Runtime runtime("test", quiet_options(device, 3), {});
    struct Track {
      Gate taking, giving;
      size_t next = 0;
      std::vector<size_t> given;
    };
    std::array<Track, 5> tracks;
    const std::array<size_t, 5> lengths = {3, 200, 0, 40, 1};
    std::array<bool, 8> served_longest{};
    runtime.run_tracks(tracks.size(), [&](Worker& worker, size_t index) {
      Track& track = tracks[index];
      size_t item = 0;
      worker.in_order(track.taking, [&] { item = track.next++; });
      if (item >= lengths[index]) return false;
      if (index == 1) served_longest[worker.index()] = true;
      std::this_thread::sleep_for(std::chrono::microseconds(mix_bits(item) % 300));
      worker.in_order(track.giving, [&] { track.given.push_back(item); });
      return true;
    });
    for (size_t index = 0; index < tracks.size(); ++index) {
      CHECK(tracks[index].given.size() == lengths[index]);
      CHECK(std::ranges::is_sorted(tracks[index].given));
    }
    CHECK(std::ranges::count(served_longest, true) > 1);
  }
}

TEST_CASE("a batch that waits holds up no other track, and a failure ends them all") {
  Runtime runtime("test", quiet_options(Device::cpu, 2), {});
  std::array<Gate, 2> gates;
  std::atomic<int> passed = 0;
  const auto batch = [&](Worker& worker, size_t track) {
    while (track == 0 && passed < 10) std::this_thread::yield();
    worker.in_order(gates[track], [&] {
      if (track == 1 && ++passed == 10) fail(Exit::bad_input, "the tenth");
    });
    return true;
  };
  CHECK(message_of(Exit::bad_input, [&] { runtime.run_tracks(2, batch); }) == "the tenth");
}

TEST_CASE("an arena's pieces are aligned and apart, and are reused after a rewind") {
  Arena arena(Memory::host);
  std::vector<std::vector<Span<std::byte>>> rounds(2);
  for (auto& pieces : rounds) {
    std::mt19937 random(1);
    for (int count = 0; count < 60; ++count) {
      const size_t bytes = random() % (size_t{100} << (random() % 16));
      pieces.emplace_back(arena.allocate(bytes), bytes);
      CHECK(reinterpret_cast<uintptr_t>(pieces.back().data()) % 256 == 0);
    }
    std::ranges::sort(pieces, {}, [](Span<std::byte> piece) { return piece.data(); });
    for (size_t index = 1; index < pieces.size(); ++index) CHECK(pieces[index - 1].end() <= pieces[index].begin());
    arena.rewind();
  }
  CHECK(rounds[0].front().data() == rounds[1].front().data());
}

TEST_CASE("scans and sorts equal the standard library's") {
  on_each_back_end([](Worker& worker) {
    std::mt19937_64 random(2);
    for (const size_t count : {1, 2, 1000, 70'001}) {
      std::vector<uint64_t> keys(count), sums(count);
      std::ranges::generate(keys, [&] { return random() >> 20; });
      std::exclusive_scan(keys.begin(), keys.end(), sums.begin(), uint64_t{0});
      const Span<uint64_t> scanned = to_worker(worker, keys);
      exclusive_sum(worker, scanned);
      CHECK((to_host(worker, scanned) == sums));

      std::vector<uint32_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      const Span<uint32_t> sorted = to_worker(worker, order);
      sort_by_key(worker, to_worker(worker, keys), sorted, 11);
      std::ranges::stable_sort(order, {}, [&](uint32_t index) { return keys[index] % 2048; });
      CHECK((to_host(worker, sorted) == order));
    }
  });
}

TEST_CASE("resident data is copied to a device once") {
  const std::vector<int> numbers{3, 1, 4};
  on_each_back_end([&](Worker& worker) {
    const Resident<int> resident(numbers);
    CHECK((to_host(worker, resident.on(worker)) == numbers));
    CHECK(resident.on(worker).data() == resident.on(worker).data());
  });
}

TEST_CASE("auto takes the CPU for a small input or data that fits no GPU, where gpu is an error") {
  const Workload huge{.cpu_seconds = 1e9, .resident_bytes = size_t{1} << 50};
  CHECK_FALSE(Runtime("test", quiet_options(Device::automatic), {.cpu_seconds = 0.1}).on_gpu());
  CHECK_FALSE(Runtime("test", quiet_options(Device::automatic), huge).on_gpu());
  CHECK(Runtime("test", quiet_options(Device::automatic), {.cpu_seconds = 1e9}).on_gpu() == (devices().size() == 2));
  const std::string message =
      message_of(Exit::no_gpu, [&] { Runtime("test", quiet_options(Device::gpu), huge).on_gpu(); });
  CHECK(contains(message, devices().size() == 2 ? "memory free" : "--nv"));
}

}  // namespace warpseq::test
