# Compilers, their flags, and the functions that turn a folder into a target.

include(CheckLanguage)
if(NOT DEFINED PENUMBRA_CUDA)
  # CMake itself looks only on the PATH.
  find_program(nvcc nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda PATH_SUFFIXES bin NO_CACHE)
  if(nvcc AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${nvcc})
  endif()
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(cuda_found ON)
else()
  set(cuda_found OFF)
endif()
option(PENUMBRA_CUDA "Build the CUDA back end" ${cuda_found})
option(PENUMBRA_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# The same objects go into the program and into the shared library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_library(penumbra_options INTERFACE)
target_include_directories(penumbra_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

# Neither compiler may fuse a multiply with an add by itself. Code that wants it calls fma, so both back ends round alike.
set(host_flags -Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -Wno-unknown-pragmas
               -fopenmp-simd -fno-semantic-interposition -ffp-contract=off -fno-math-errno -fno-trapping-math)
# GCC 12 takes a long std::string's move in these for an overrun of a short one's room. Its library silences that with a
# pragma, which a precompiled header loses.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set_source_files_properties(app/render/render_command.cpp fit/observations/diagnosis.cpp fit/pose/multistart/multistart.cu
                              fit/sdf/sdf.cpp fit/shape/shape.cpp segment/views/segment_views.cpp
                              PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  list(APPEND host_flags
       # Hot loops join conditions with & to stay free of branches, and flat lists fill nested aggregates.
       -Wno-bitwise-instead-of-logical -Wno-bitwise-conditional-parentheses -Wno-missing-braces
       # `#pragma unroll` is meant for nvcc, and -fpeel-loops for GCC.
       -Wno-pass-failed -Wno-ignored-optimization-argument
       # For warnings that an older Clang lacks, and libstdc++ 12's own stable_sort.
       -Wno-unknown-warning-option -Wno-deprecated-declarations)
endif()
set(cuda_flags --expt-relaxed-constexpr -fmad=false --Werror=all-warnings)
if(NOT PENUMBRA_WERROR)
  list(REMOVE_ITEM host_flags -Werror)
  list(REMOVE_ITEM cuda_flags --Werror=all-warnings)
endif()
target_compile_options(penumbra_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${host_flags};-Wpedantic>")
# Unused code is dropped, and with it std::random_device, for whose arc4random the program would need glibc 2.36.
# The shared library passes strings and exceptions to its caller, so it shares the caller's standard library.
target_link_options(penumbra_options INTERFACE LINKER:--gc-sections
                    "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-static-libstdc++;-static-libgcc>")

# Most of a small host file's time would go to reading these. No precompiled header may rely on `#pragma once`: GCC knows
# such a file by its checksum, and ccache reuses the old precompiled header after an edit that changes only comments.
foreach(header algorithm cmath filesystem functional map memory optional span string vector
               compute/runtime/formatting.h)
  target_precompile_headers(penumbra_options INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()

if(PENUMBRA_CUDA)
  set(architectures_given "${CMAKE_CUDA_ARCHITECTURES}$ENV{CUDAARCHS}")
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  if(NOT architectures_given)
    # Machine code from Turing to Blackwell, as far as this toolkit goes (8.6 also runs on 8.9), and PTX for later GPUs.
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known_architectures)
    set(architectures 90-virtual)
    foreach(generation 75 80 86 90 100 120)
      if(known_architectures MATCHES "sm_${generation}\n")
        list(APPEND architectures ${generation}-real)
      endif()
    endforeach()
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPU generations to compile for" FORCE)
  endif()
  # CMake before 3.25.2 does not know how to ask nvcc for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_FLAGS_RELEASE "-O2 -DNDEBUG")
  list(JOIN host_flags "," joined_host_flags)
  list(APPEND cuda_flags -Xcompiler=${joined_host_flags})
  target_compile_options(penumbra_options INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
  message(STATUS "Building for the CPU, and for the GPUs ${CMAKE_CUDA_ARCHITECTURES} with ${CMAKE_CUDA_COMPILER}")
else()
  message(STATUS "Building for the CPU alone. GPUs need nvcc on the PATH or in CUDA_HOME, and PENUMBRA_CUDA not OFF")
endif()

# nvcc spends half its time on the standard headers, so it takes a folder's files as one. Their private names must
# therefore differ. A file with options of its own stays apart.
function(penumbra_join_kernels list)
  set(sources "")
  set(folders "")
  foreach(file ${${list}})
    get_source_file_property(options ${file} COMPILE_OPTIONS)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    if(options)
      list(APPEND sources ${file})
    else()
      string(APPEND "text_${folder}" "#include \"${file}\"\n")
      list(APPEND folders ${folder})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  foreach(folder ${folders})
    set(joined ${PROJECT_BINARY_DIR}/kernels/${folder}.cu)
    file(CONFIGURE OUTPUT ${joined} CONTENT "${text_${folder}}" @ONLY)
    list(APPEND sources ${joined})
  endforeach()
  set(${list} ${sources} PARENT_SCOPE)
endfunction()

# Lists the sources under `folder`. Without the toolkit, .cu files are plain C++ and hold the CPU back end alone.
function(penumbra_sources result folder)
  file(GLOB_RECURSE host CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cu)
  if(kernels AND PENUMBRA_CUDA)
    penumbra_join_kernels(kernels)
  elseif(kernels)
    set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
  endif()
  set(${result} ${host} ${kernels} PARENT_SCOPE)
endfunction()

# Makes the library penumbra_<folder>, which links the remaining arguments.
function(penumbra_library folder)
  penumbra_sources(sources ${folder})
  if(sources)
    add_library(penumbra_${folder} STATIC ${sources})
    target_link_libraries(penumbra_${folder} PUBLIC penumbra_options ${ARGN})
  else()
    add_library(penumbra_${folder} INTERFACE)
    target_link_libraries(penumbra_${folder} INTERFACE penumbra_options ${ARGN})
  endif()
endfunction()
