#include <algorithm>
#include <numeric>
#include <random>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_reduce.hpp>
#include <rocprim/device/device_scan.hpp>

#include "check.h"

static std::vector<unsigned> random_words(size_t count) {
  std::vector<unsigned> words(count);
  std::generate(words.begin(), words.end(), std::mt19937(1));
  return words;
}

// rocPRIM's algorithms are called twice: first to learn how much storage they need.
template <class Algorithm> static void with_storage(Algorithm algorithm) {
  size_t size;
  OK(algorithm(nullptr, size));
  Buffer<char> storage(size);
  OK(algorithm(storage.data, size));
}

CASE(sort) {
  for (size_t count : {1000, 100003}) {
    std::vector<unsigned> words = random_words(count);
    Buffer<unsigned> in(words), out(count);
    with_storage([&](void *at, size_t &size) { return rocprim::radix_sort_keys(at, size, in.data, out.data, count); });
    std::sort(words.begin(), words.end());
    REQUIRE(out.get() == words);
  }
}

CASE(scan) {
  std::vector<unsigned> words = random_words(300007);
  Buffer<unsigned> in(words), out(words.size());
  with_storage([&](void *at, size_t &size) { return rocprim::inclusive_scan(at, size, in.data, out.data, in.count); });
  std::partial_sum(words.begin(), words.end(), words.begin());
  REQUIRE(out.get() == words);
}

CASE(reduce) {
  std::vector<unsigned> words = random_words(300007);
  Buffer<unsigned> in(words), out(1);
  with_storage([&](void *at, size_t &size) { return rocprim::reduce(at, size, in.data, out.data, in.count); });
  REQUIRE(out.get()[0] == std::accumulate(words.begin(), words.end(), 0u));
}
