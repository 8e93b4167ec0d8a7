# The shared library exports its interface, and nothing of its own insides or of its dependencies.
execute_process(COMMAND ${NM} --dynamic --defined-only --demangle ${LIBRARY} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
foreach(name Device::open rasterize_backward<float> grid_sample< load_mesh remesh render)
  if(NOT symbols MATCHES " penumbra::${name}")
    message(FATAL_ERROR "penumbra::${name} is not exported")
  endif()
endforeach()
string(REGEX REPLACE "[^\n]* penumbra::[^\n]*\n" "" foreign "${symbols}")
if(foreign OR symbols MATCHES "[0-9a-f] [A-Za-z] (void )?penumbra::internal")
  message(FATAL_ERROR "more than the interface is exported: ${CMAKE_MATCH_0}${foreign}")
endif()
