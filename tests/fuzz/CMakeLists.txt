# The fuzzer is a project of its own, since it needs Clang and builds only the readers. See docs/meshes.md.
cmake_minimum_required(VERSION 3.25)
project(penumbra-fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/dependencies.cmake)

file(GLOB_RECURSE readers CONFIGURE_DEPENDS ${root}/io/*.cpp)
set(helpers calibration camera merge mesh mesh_statistics triangulate weld)
list(TRANSFORM helpers REPLACE ".+" "${root}/geometry/\\0.cpp")

add_executable(penumbra-fuzz fuzz_readers.cpp ${readers} ${helpers} ${root}/compute/parallel.cpp)
target_include_directories(penumbra-fuzz PRIVATE ${root} ${root}/include)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(penumbra-fuzz PRIVATE ${sanitizers} -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS)
target_link_options(penumbra-fuzz PRIVATE ${sanitizers})
target_link_libraries(penumbra-fuzz PRIVATE penumbra_file_formats penumbra_text Threads::Threads)
# Optimising these libraries' headers would take longer than building all the rest.
set_source_files_properties(${root}/io/mesh/tinygltf.cpp ${root}/io/mesh/tinyobjloader.cpp ${root}/io/exr.cpp
                            PROPERTIES COMPILE_OPTIONS -O0)
