// The C++ library in a kernel. This is C++ for the device, HIP for the device, and a part of a whole program.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <chrono>
#include <cinttypes>
#include <complex>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#define CHECK(...) if (!(__VA_ARGS__)) *failed_line = __LINE__

extern "C" __global__ void standard_library(int one, int *failed_line) {
  std::complex<float> z(3 * one, 4);
  CHECK(std::abs(z) == 5 && z * std::conj(z) == 25.f && std::abs(z / z - 1.f) < 1e-6f);
  CHECK(std::abs(std::exp(std::complex<double>(0, M_PI * one)) + 1.) < 1e-15);
  CHECK(std::abs(std::sqrt(z) - std::complex<float>(2, 1)) < 1e-6f);
  std::array<int, 3> three = {3, one, 2};
  CHECK(*std::min_element(three.begin(), three.end()) == 1 && std::clamp(5, 0, one) == 1);
  CHECK(std::get<1>(std::make_tuple(2.f, one)) == 1 && std::optional<int>(one).value_or(2) == 1);
  CHECK(std::numeric_limits<float>::max() * (2 * one) == std::numeric_limits<float>::infinity());
  CHECK(std::pow(2 * one, 3) == 8 && std::isnan(std::sqrt(-1.f * one)) && std::gcd(12 * one, 18) == 6);
#ifndef __WP_HOSTED  // There, as with ROCm, only what is constexpr reaches the device.
  std::atomic<int> counter(one);
  CHECK(counter.fetch_add(2) == 1 && counter == 3);
  CHECK(*std::make_unique<int>(one) == 1 && std::minstd_rand(one)() == 48271);
  std::vector<int> many(5, one);
  many.push_back(2);
  CHECK(std::accumulate(many.begin(), many.end(), 0) == 7);
#endif
}
