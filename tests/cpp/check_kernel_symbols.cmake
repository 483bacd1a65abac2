# Fails if kernel objects export anything outside the namespace of their instruction set. The linker
# keeps one copy of a shared symbol, and could hand AVX-512 code to a CPU that lacks it.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]+" symbols "${listing}")
if(NOT symbols)
  message(FATAL_ERROR "nm listed no symbols in ${OBJECTS}")
endif()
string(LENGTH ${ISA} length)
list(FILTER symbols EXCLUDE REGEX "^_ZZ?NK?9longgrain${length}${ISA}")
if(symbols)
  message(FATAL_ERROR "The ${ISA} kernels share these symbols with other code: ${symbols}")
endif()
