cmake_minimum_required(VERSION 3.25)
project(penumbra VERSION 0.2.0 LANGUAGES CXX DESCRIPTION "A differentiable mesh renderer")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
option(PENUMBRA_TESTS "Build the tests and the benchmark" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# These loop over a face's corners at every pixel, and -O2 alone leaves such loops rolled.
set_source_files_properties(render/soft/forward.cu render/soft/backward.cu render/picture/soft_painter.cu render/raster/rasterize.cu
                            render/losses/image_loss.cu render/picture/hard_painter.cu render/raster/clip_space.cu
                            PROPERTIES COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler>;-fpeel-loops")
# At -O2, GCC vectorises only the very simplest loops.
set_property(SOURCE render/raster/draw_cpu.cpp render/raster/rasterize.cu APPEND
             PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler>;-ftree-vectorize")

penumbra_library(compute Threads::Threads penumbra_text)
penumbra_library(image penumbra_compute)
penumbra_library(geometry penumbra_image penumbra_linear_algebra)
penumbra_library(segment penumbra_geometry)
penumbra_library(io penumbra_geometry penumbra_file_formats)
target_link_libraries(penumbra_io PRIVATE penumbra_decoders)
penumbra_library(render penumbra_geometry)
# Pictures decode a material's maps, and read an environment, only when they show them.
target_link_libraries(penumbra_render PRIVATE penumbra_io)
penumbra_library(fit penumbra_render)
penumbra_library(sfm penumbra_fit)
penumbra_library(jobs penumbra_sfm penumbra_segment penumbra_io)

include(cmake/library.cmake)

penumbra_sources(app_sources app)
if(app_sources)
  add_executable(penumbra ${app_sources})
  target_link_libraries(penumbra PRIVATE penumbra_jobs penumbra_command_line)
  # The parser runs once, and optimising its header would take longer than building all the commands.
  set_source_files_properties(app/shell/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_DEFINITIONS PENUMBRA_VERSION="${PROJECT_VERSION}")
endif()

add_subdirectory(python)

if(PENUMBRA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  penumbra_sources(bench_sources bench)
  if(bench_sources)
    add_executable(penumbra-bench ${bench_sources})
    target_link_libraries(penumbra-bench PRIVATE penumbra_jobs penumbra_command_line)
    set_source_files_properties(bench/main.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
  endif()
endif()

include(cmake/packaging.cmake)
