# Third-party libraries. All are linked statically, so the binary needs only the C library.

find_package(OpenMP REQUIRED COMPONENTS CXX)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libgomp.a
                OUTPUT_VARIABLE static_openmp OUTPUT_STRIP_TRAILING_WHITESPACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND EXISTS "${static_openmp}")
  set_target_properties(OpenMP::OpenMP_CXX PROPERTIES INTERFACE_LINK_LIBRARIES "${static_openmp};pthread;${CMAKE_DL_LIBS}")
endif()

add_library(penumbra_file_formats INTERFACE)
foreach(name png jpeg deflate z)
  find_library(PENUMBRA_LIBRARY_${name} NAMES lib${name}.a ${name} REQUIRED)
  target_link_libraries(penumbra_file_formats INTERFACE ${PENUMBRA_LIBRARY_${name}})
endforeach()
