// Catch2, in either version. It is precompiled, and so has no `#pragma once`: see cmake/toolchain.cmake.
// Its macros use __COUNTER__.
#pragma clang diagnostic ignored "-Wc2y-extensions"
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif
