# Fails if PROGRAM needs a later C library than OLDEST. Run with cmake -P, given those two and OBJDUMP.

execute_process(COMMAND ${OBJDUMP} --dynamic-syms ${PROGRAM} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "GLIBC_[0-9.]+[^\n]*" symbols "${table}")
if(NOT symbols)
  message(FATAL_ERROR "${PROGRAM} names no version of glibc")
endif()
foreach(symbol IN LISTS symbols)
  string(REGEX MATCH "GLIBC_([0-9.]+)[) ]+(.*)" unused "${symbol}")
  if(CMAKE_MATCH_1 VERSION_GREATER OLDEST)
    message(SEND_ERROR "${PROGRAM} needs glibc ${CMAKE_MATCH_1} for ${CMAKE_MATCH_2}, and must start with ${OLDEST}")
  endif()
endforeach()
