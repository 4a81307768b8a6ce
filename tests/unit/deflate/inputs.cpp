#include "tests/unit/deflate/inputs.hpp"

#include <algorithm>
#include <random>
#include <string_view>
#include <utility>

#include "kernels/deflate/bgzf.hpp"

namespace warpseq::test {
namespace {

using Random = std::mt19937;
constexpr size_t kBlock = deflate::kBlockBytes;

std::string letters(Random& random, std::string_view alphabet, size_t size) {
  std::string text(size, 0);
  for (char& letter : text) letter = alphabet[random() % alphabet.size()];
  return text;
}

std::string noise_bytes(Random& random, size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::string record(Random& random, size_t number, const std::string& bases, double noise) {
  std::string qualities(bases.size(), 'F');
  for (char& quality : qualities) {
    if (std::bernoulli_distribution(noise)(random)) quality = static_cast<char>('!' + random() % 42);
  }
  return "@A00178:113:HNMJMDSXX:3:1101:" + std::to_string(random() % 30'000) + ":" + std::to_string(number / 9) +
         " 1:N:0:TCTGAGAG\n" + bases + "\n+\n" + qualities + "\n";
}

std::string long_reads(Random& random, size_t size) {
  std::string text;
  while (text.size() < size) text += record(random, 0, letters(random, "ACGT", size_t{500} << random() % 8), 0.9);
  return text;
}

std::string amplicons(Random& random, size_t size) {
  const std::string genome = letters(random, "ACGT", 2000);
  std::string text;
  while (text.size() < size) text += record(random, text.size(), genome.substr(random() % 10 * 150, 300), 0.02);
  return text;
}

/// Counts that grow as Fibonacci's numbers make the deepest tree. The other letters keep matches away.
std::string skewed(Random& random) {
  std::string rare;
  for (size_t symbol = 0, count = 2, next = 3; symbol < 17; ++symbol, count = std::exchange(next, count + next)) {
    rare.append(count, static_cast<char>(symbol));
  }
  std::string text = rare + letters(random, "abcdefghij", kBlock - rare.size());
  std::shuffle(text.begin(), text.end(), random);
  return text;
}

std::string runs_of_every_length() {
  std::string text = "@runs\nACGT\n+\n";
  for (size_t length = 1; length < 530; ++length) text.append(length, static_cast<char>('a' + length % 7));
  return text;
}

}  // namespace

std::string short_reads(size_t size, double noise, unsigned seed) {
  Random random(seed);
  std::string text;
  for (size_t number = 0; text.size() < size; ++number) {
    std::string bases = letters(random, number % 50 == 0 ? "ACGTN" : "ACGT", number % 7 == 0 ? random() % 151 : 151);
    if (number % 40 == 1) bases.append(70, 'G');
    text += record(random, number, bases, noise);
  }
  return text.substr(0, size);
}

std::string patchwork(size_t size, unsigned seed) {
  Random random(seed);
  std::string text;
  while (text.size() < size) {
    const size_t length = 1 + random() % (size_t{2} << random() % 13);
    switch (random() % 6) {
      case 0:
        text += noise_bytes(random, length);
        break;
      case 1:
        text.append(length, static_cast<char>(random()));
        break;
      case 2:
        text += letters(random, "ACGT", length);
        break;
      case 3:
        text += letters(random, "@+\n\nAF", length);
        break;
      case 4:
        text += short_reads(length, 0.1, random());
        break;
      default:
        text += text.substr(random() % (text.size() + 1), length);
    }
  }
  return text.substr(0, size);
}

const std::vector<NamedInput>& encoder_inputs() {
  static const std::vector<NamedInput> inputs = [] {
    Random random(7);
    const std::string farthest = noise_bytes(random, 32'768);
    const std::string too_far = noise_bytes(random, 32'769);
    return std::vector<NamedInput>{
        {"nothing", ""},
        {"one byte", "@"},
        {"one read", "@r\nACGT\n+\nFFFF\n"},
        {"noise", noise_bytes(random, 2 * kBlock + 1)},
        {"one symbol", std::string(2 * kBlock, '\0')},
        {"one base", std::string(kBlock - 1, 'A')},
        {"newlines", std::string(kBlock + 2, '\n')},
        {"skewed counts", skewed(random)},
        {"runs of every length", runs_of_every_length()},
        {"a copy at the greatest distance", farthest + farthest},
        {"a copy just out of reach", too_far + too_far},
        {"binned qualities", short_reads(3 * kBlock + 100, 0.05, 1)},
        {"noisy qualities", short_reads(2 * kBlock + 300, 0.9, 2)},
        {"amplicons", amplicons(random, 2 * kBlock)},
        {"long reads", long_reads(random, 4 * kBlock)},
        {"a few bases among noise", ">\nACGTACGT\n" + skewed(random)},
        {"reads, then noise, then reads",
         short_reads(kBlock, 0.05, 3) + noise_bytes(random, kBlock) + short_reads(3 * kBlock, 0.05, 4)},
        {"patchwork", patchwork(3 * kBlock, 5)},
    };
  }();
  return inputs;
}

}  // namespace warpseq::test
