# The fuzzer is a project of its own, since it needs Clang and builds only the readers. It also builds their tests
# under the same sanitizers. See CONTRIBUTING.md.
cmake_minimum_required(VERSION 3.25)
project(penumbra-fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(PENUMBRA_TESTS ON)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/dependencies.cmake)

file(GLOB_RECURSE readers CONFIGURE_DEPENDS ${root}/io/*.cpp)
# What the readers call into. Without the toolkit, a .cu file is plain C++.
set(helpers compute/runtime image geometry/assembly geometry/camera geometry/mesh geometry/polygons)
list(TRANSFORM helpers REPLACE ".+" "${root}/\\0/*.cpp")
set(kernels compute/runtime/* compute/algorithm/row_sums compute/algorithm/sorting geometry/topology/dihedrals
            geometry/topology/weld)
list(TRANSFORM kernels REPLACE ".+" "${root}/\\0.cu")
file(GLOB helpers CONFIGURE_DEPENDS ${helpers} ${kernels} ${root}/geometry/topology/tangents.cpp)
set_source_files_properties(${helpers} PROPERTIES LANGUAGE CXX)

# An archive, so that only what the readers use must link.
add_library(penumbra_readers STATIC ${readers} ${helpers})
target_include_directories(penumbra_readers PUBLIC ${root} ${root}/include)
# Not optimised, which builds several times sooner. For long runs, add -DCMAKE_CXX_FLAGS=-O1.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(penumbra_readers PUBLIC ${sanitizers} -gline-tables-only -D_GLIBCXX_ASSERTIONS
                       PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(penumbra_readers PUBLIC ${sanitizers})
target_link_libraries(penumbra_readers PUBLIC penumbra_decoders penumbra_file_formats penumbra_text Threads::Threads)
target_precompile_headers(penumbra_readers PRIVATE <algorithm> <cmath> <filesystem> <functional> <map> <set> <span>
                          <fmt/format.h>)
# Optimising these libraries' headers would take longer than building all the rest.
list(FILTER readers INCLUDE REGEX "/(tiny[a-z]+|exr)\\.cpp$")
set_source_files_properties(${readers} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

add_executable(penumbra-fuzz fuzz_readers.cpp)
target_link_libraries(penumbra-fuzz PRIVATE penumbra_readers)
target_link_options(penumbra-fuzz PRIVATE -fsanitize=fuzzer)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS ${root}/tests/io/*.cpp)
add_executable(penumbra-reader-tests ${tests} fuzz_readers.cpp seeded_test.cpp ${root}/tests/support/main.cpp
               ${root}/tests/support/test.cpp)
target_link_libraries(penumbra-reader-tests PRIVATE penumbra_readers Catch2::Catch2)
target_compile_options(penumbra-reader-tests PRIVATE -O0 -g0)
target_precompile_headers(penumbra-reader-tests PRIVATE ${root}/tests/support/catch.h)
set_source_files_properties(${root}/tests/support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
# Run it with "[host]". The few other tests call the program or the operators, which are not built here.
target_link_options(penumbra-reader-tests PRIVATE LINKER:--unresolved-symbols=ignore-all -no-pie)
