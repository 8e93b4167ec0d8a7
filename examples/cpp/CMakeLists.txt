# Two programs that use an installed Penumbra:
#
#   cmake -S examples/cpp -B examples-build -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build examples-build && ctest --test-dir examples-build
cmake_minimum_required(VERSION 3.25)
project(penumbra-examples LANGUAGES CXX)

find_package(penumbra 0.2 REQUIRED)

foreach(example render descent)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE penumbra::penumbra)
endforeach()

enable_testing()
set(scenes ${PROJECT_SOURCE_DIR}/../../scenes)
add_test(NAME render COMMAND render ${scenes}/still-life/mesh.obj still-life.png)
add_test(NAME descent COMMAND descent ${scenes}/knot/mesh.obj knot.png)
