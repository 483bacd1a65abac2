# Decides whether to build for CUDA, which it says in LONGGRAIN_WITH_CUDA. One file needs nvcc, so a
# custom command compiles it: enabling the language would oblige every enclosing project to as well.

set(LONGGRAIN_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON or OFF")
set_property(CACHE LONGGRAIN_CUDA PROPERTY STRINGS AUTO ON OFF)
set(LONGGRAIN_NAMED_ARCHITECTURES 80 86 89 90 100 120)
set(LONGGRAIN_WITH_CUDA OFF)

# Sets `nvcc` to the command and its flags, or `obstacle` to the reason why there is none.
function(longgrain_find_nvcc)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cudart_static)
    set(obstacle "no CUDA toolkit of version 12 or later was found" PARENT_SCOPE)
    return()
  endif()
  set(host ${CMAKE_CXX_COMPILER})
  if(DEFINED ENV{CUDAHOSTCXX})
    set(host $ENV{CUDAHOSTCXX})
  endif()
  # Without fused multiply-adds, the device rounds as the CPU and the emulator do.
  set(command ${CUDAToolkit_NVCC_EXECUTABLE} -ccbin ${host} -std=c++20 -O3 --fmad=false
              --expt-relaxed-constexpr -Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off
              -DLONGGRAIN_TARGET=nvidia -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src)
  if(NOT "${command}" STREQUAL "${LONGGRAIN_WORKING_NVCC}")
    execute_process(COMMAND ${command} -x cu -c ${PROJECT_SOURCE_DIR}/src/device/kernel.cuh
                            -o ${PROJECT_BINARY_DIR}/nvcc_trial.o
                    RESULT_VARIABLE failure OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(failure)
      string(SUBSTRING "${output}" 0 1000 output)
      set(obstacle "nvcc does not work with ${host} (CUDAHOSTCXX names another):\n${output}" PARENT_SCOPE)
      return()
    endif()
    set(LONGGRAIN_WORKING_NVCC "${command}" CACHE INTERNAL "")
  endif()
  if(LONGGRAIN_WERROR)
    list(APPEND command -Werror=all-warnings)
  endif()
  set(nvcc ${command} PARENT_SCOPE)
endfunction()

# Machine code for each of these architectures that nvcc knows, and for any other GPU that is no
# older, PTX of the oldest.
function(longgrain_architecture_flags result)
  if(ARGN STREQUAL "native")
    set(${result} -arch=native PARENT_SCOPE)
    return()
  endif()
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  string(REGEX MATCHALL "[0-9]+" wanted "${ARGN}")
  list(SORT wanted COMPARE NATURAL)
  set(flags "")
  foreach(number IN LISTS wanted)
    if(number IN_LIST known AND flags)
      list(APPEND flags -gencode=arch=compute_${number},code=sm_${number})
    elseif(number IN_LIST known)
      set(flags -gencode=arch=compute_${number},code=sm_${number}
                -gencode=arch=compute_${number},code=compute_${number})
    endif()
  endforeach()
  if(NOT flags)
    message(FATAL_ERROR "The CUDA architectures are '${ARGN}', but must be 'native' or among ${known}")
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# Adds `source` to the library through nvcc, with the C++ files that name its kernels and with the
# CUDA runtime. Call it from the library's own folder.
function(longgrain_add_cuda source)
  set(architectures ${LONGGRAIN_NAMED_ARCHITECTURES})
  if(CMAKE_CUDA_ARCHITECTURES MATCHES "[0-9]|^native$")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  elseif("$ENV{CUDAARCHS}" MATCHES "[0-9]|^native$")
    set(architectures $ENV{CUDAARCHS})
  elseif(LONGGRAIN_TESTS)
    list(GET architectures 0 architectures)
  endif()
  longgrain_architecture_flags(targets ${architectures})
  set(object ${CMAKE_CURRENT_BINARY_DIR}/kernels.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
                     COMMAND ${nvcc} ${targets} --threads 0 -MD -MF ${object}.d -c ${source} -o ${object}
                     COMMENT "Compiling the CUDA kernels for ${architectures}")
  target_sources(longgrain PRIVATE ${object} src/device/cuda_runtime.cpp ${ARGN})
  set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_DEFINITIONS LONGGRAIN_TARGET=nvidia)
  # For this file alone, so that turning CUDA on or off compiles nothing else again.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE headers)
  list(REMOVE_ITEM headers -isystem/usr/include)
  set_property(SOURCE src/device/cuda_runtime.cpp APPEND PROPERTY COMPILE_OPTIONS ${headers})
  target_link_libraries(longgrain INTERFACE $<LINK_ONLY:CUDA::cudart_static>)

  longgrain_architecture_flags(targets ${LONGGRAIN_NAMED_ARCHITECTURES})
  set(command ${nvcc} ${targets} -Xptxas=-v -c ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/spills.o)
  add_custom_target(longgrain_check_spills VERBATIM
                    COMMAND ${CMAKE_COMMAND} "-DNVCC=${command}" -P ${PROJECT_SOURCE_DIR}/cmake/check_spills.cmake)
endfunction()

if(LONGGRAIN_CUDA STREQUAL "AUTO" AND LONGGRAIN_SANITIZE)
  message(STATUS "longgrain: building without CUDA, as sanitizers cannot see into it")
elseif(LONGGRAIN_CUDA)
  set(obstacle "")
  longgrain_find_nvcc()
  if(obstacle STREQUAL "")
    set(LONGGRAIN_WITH_CUDA ON)
    find_package(CUDAToolkit REQUIRED QUIET)
    message(STATUS "longgrain: building with CUDA ${CUDAToolkit_VERSION}")
  elseif(NOT LONGGRAIN_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "LONGGRAIN_CUDA is ${LONGGRAIN_CUDA}, but ${obstacle}")
  elseif(obstacle MATCHES "^nvcc")
    message(WARNING "longgrain: building without CUDA, as ${obstacle}")
  else()
    message(STATUS "longgrain: building without CUDA, as ${obstacle}")
  endif()
endif()
