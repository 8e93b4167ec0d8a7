set(PENUMBRA_TEST_FILES "." CACHE STRING "Build only the test files whose path matches this regular expression")
penumbra_sources(test_sources tests)
list(FILTER test_sources EXCLUDE REGEX "/tests/fuzz/")
list(FILTER test_sources INCLUDE REGEX "/tests/support/|${PENUMBRA_TEST_FILES}")

add_executable(penumbra-tests ${test_sources})
target_link_libraries(penumbra-tests PRIVATE penumbra_fit penumbra_segment penumbra_io Catch2::Catch2)
# Assertion macros are slow to optimise, and the work is in the libraries.
target_compile_options(penumbra-tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
if(TARGET penumbra)
  add_dependencies(penumbra-tests penumbra)
endif()

foreach(device cpu cuda)
  add_test(NAME ${device} COMMAND penumbra-tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${device} PROPERTIES ENVIRONMENT PENUMBRA_TEST_DEVICE=${device} SKIP_RETURN_CODE 77)
endforeach()
