# Writes THIRD-PARTY-NOTICES.txt into the build folder, from the licence files of the very libraries that are linked.
# If one cannot be found, PENUMBRA_MISSING_NOTICES names it, and run.sh makes no packages.

set(notices ${PROJECT_BINARY_DIR}/THIRD-PARTY-NOTICES.txt)
set(notices_text [[
Penumbra's program and libraries contain the software below. Its notices follow as their authors or Debian wrote them,
so some also cover files that Penumbra does not use.

This software is based in part on the work of the Independent JPEG Group.
Eigen is under the Mozilla Public License 2.0. Its source is at https://gitlab.com/libeigen/eigen.
GCC's runtime libraries are linked under the GCC Runtime Library Exception.
]])

# Every library that dependencies.cmake has sought needs a notice, but for those that are not shipped or have another's.
get_cmake_property(unnoticed CACHE_VARIABLES)
list(FILTER unnoticed INCLUDE REGEX "^PENUMBRA_INCLUDE_")
list(TRANSFORM unnoticed REPLACE "^PENUMBRA_INCLUDE_" "")
list(REMOVE_ITEM unnoticed catch2 jconfig python webpdemux)

string(REPEAT = 80 rule)

# `name` is the library's in dependencies.cmake, and `package` a pattern for Debian's.
function(penumbra_notice title name package)
  set(patterns "")
  foreach(source ${PENUMBRA_SOURCE_${name}} ${FETCHCONTENT_BASE_DIR}/${name}-src ${FETCHCONTENT_BASE_DIR}/lib${name}-src ${ARGN})
    list(APPEND patterns ${source}/LICEN[CS]E* ${source}/[Ll]icense* ${source}/COPYING* ${source}/README.ijg)
  endforeach()
  file(GLOB files LIST_DIRECTORIES false ${patterns})
  if(NOT files AND PENUMBRA_INCLUDE_${name} MATCHES "^(.*)/include")
    file(GLOB files ${CMAKE_MATCH_1}/share/doc/${package}/copyright ${CMAKE_MATCH_1}/share/licenses/*${name}*/*)
  endif()
  if(NOT files)
    return()
  endif()
  string(APPEND notices_text "\n${rule}\n${title}\n${rule}\n")
  foreach(file ${files})
    file(READ ${file} text)
    string(APPEND notices_text "\n${text}")
  endforeach()
  list(REMOVE_ITEM unnoticed ${name})
  return(PROPAGATE notices_text unnoticed)
endfunction()

penumbra_notice(CLI11 cli11 libcli11-dev)
penumbra_notice(Eigen eigen3 libeigen3-dev)
penumbra_notice(fmt fmt libfmt-dev)
penumbra_notice(libdeflate deflate libdeflate-dev)
penumbra_notice(libjpeg-turbo jpeg libjpeg*turbo*-dev)
penumbra_notice(libpng png libpng-dev)
penumbra_notice(libtiff tiff libtiff-dev)
penumbra_notice(libwebp webp libwebp-dev)
penumbra_notice("Little CMS" lcms2 liblcms2-dev)
penumbra_notice(meshoptimizer meshoptimizer libmeshoptimizer-dev)
penumbra_notice(minizip minizip libminizip-dev ${FETCHCONTENT_BASE_DIR}/zlib-src)
penumbra_notice(nlohmann_json nlohmann_json nlohmann-json3-dev)
penumbra_notice(pugixml pugixml libpugixml-dev)
penumbra_notice(RapidJSON rapidjson rapidjson-dev)
penumbra_notice(stb stb libstb-dev)
penumbra_notice(tinyexr tinyexr libtinyexr-dev)
penumbra_notice(tinygltf tinygltf libtinygltf-dev)
penumbra_notice(utf8proc utf8proc libutf8proc-dev)
penumbra_notice(zlib z zlib1g-dev)

if(PENUMBRA_CUDA)
  # CUB's notice is the first comment of each of its headers.
  find_file(cub_header cub/version.cuh HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} PATH_SUFFIXES cccl NO_CACHE REQUIRED)
  file(READ ${cub_header} text)
  string(REGEX REPLACE "\n\n.*" "\n" text "${text}")
  string(APPEND notices_text "\n${rule}\nThe CUDA runtime and CUB\n${rule}\n\n"
         "NVIDIA's CUDA runtime is redistributed under the License Agreement for NVIDIA Software Development Kits,\n"
         "https://docs.nvidia.com/cuda/eula/. CUB has this notice:\n\n${text}")
endif()

file(WRITE ${notices} "${notices_text}")
set(PENUMBRA_MISSING_NOTICES "${unnoticed}" CACHE INTERNAL "Libraries whose licence files were not found")
if(unnoticed)
  message(STATUS "This build is not fit to pass on: cmake/notices.cmake found no licence files for ${unnoticed}")
endif()

install(FILES ${notices} TYPE DOC)
if(SKBUILD)
  install(FILES ${notices} DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT wheel)
endif()
