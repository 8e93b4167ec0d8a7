// Every host file reads this first. Without it each would compile all of fmt, which takes longer than its own code.
// It is precompiled, and so has no `#pragma once`: see cmake/toolchain.cmake.
#include <fmt/format.h>

#if FMT_VERSION / 10000 == 9
extern template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
