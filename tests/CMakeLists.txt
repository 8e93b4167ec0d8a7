set(PENUMBRA_TEST_FILES "." CACHE STRING "Build only the test files whose path matches this regular expression")
penumbra_sources(test_sources tests)
list(FILTER test_sources INCLUDE REGEX "/tests/support/|${PENUMBRA_TEST_FILES}")

add_executable(penumbra-tests ${test_sources})
target_link_libraries(penumbra-tests PRIVATE penumbra_jobs Catch2::Catch2)
# Assertion macros are slow to optimise, and the work is in the libraries.
target_compile_options(penumbra-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
target_precompile_headers(penumbra-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/catch.h>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
if(TARGET penumbra)
  add_dependencies(penumbra-tests penumbra)
endif()

foreach(device cpu cuda)
  add_test(NAME ${device} COMMAND penumbra-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${device} PROPERTIES ENVIRONMENT PENUMBRA_TEST_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()

# The examples, built as a user would build them: against an installed copy.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
list(JOIN host_flags " " example_flags)
add_test(NAME examples COMMAND ${CMAKE_CTEST_COMMAND}
         --build-and-test ${prefix}/${CMAKE_INSTALL_DATADIR}/penumbra/examples/cpp ${CMAKE_CURRENT_BINARY_DIR}/examples
         --build-generator ${CMAKE_GENERATOR}
         --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                         -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS=${example_flags}"
         --test-command ${CMAKE_CTEST_COMMAND} --verbose --no-tests=error)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(examples PROPERTIES FIXTURES_REQUIRED installed)
add_test(NAME exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:penumbra_shared>
         -P ${CMAKE_CURRENT_SOURCE_DIR}/library/exports.cmake)
