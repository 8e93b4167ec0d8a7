// What the C libraries' archives use in place of `stderr`; see penumbra_relocatable in dependencies.cmake.
#include <cstdio>

extern "C" {
[[gnu::visibility("hidden")]] std::FILE* penumbra_stderr = stderr;
}
