# Installs the library, then builds and runs a copy of the example project against it.
set(scratch ${BUILD}/package-check)
file(REMOVE_RECURSE ${scratch})
file(COPY ${PROJECT}/ DESTINATION ${scratch}/source)

function(run)
  execute_process(COMMAND ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
run(${CMAKE_COMMAND} -S ${scratch}/source -B ${scratch}/build -DCMAKE_CXX_COMPILER=${CXX}
    -DCMAKE_PREFIX_PATH=${scratch}/prefix)
run(${CMAKE_COMMAND} --build ${scratch}/build)
run(${scratch}/build/deliveries)
if(NOT output MATCHES "optimal: cost 180")
  message(FATAL_ERROR "The example printed: ${output}")
endif()
run(${scratch}/build/own_regulariser)
if(NOT output MATCHES "converged: plan 0.375 0.125 0.125 0.375")
  message(FATAL_ERROR "The regulariser example printed: ${output}")
endif()
