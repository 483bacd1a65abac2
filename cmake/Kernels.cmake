# Compiles each kernel file once per instruction set, each time in a namespace of its own.
# src/base/isa.cpp chooses among them at run time.

set(LONGGRAIN_ISAS baseline)
set(baseline_bytes 16)
set(baseline_flags "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$" AND NOT CMAKE_OSX_ARCHITECTURES MATCHES "arm64")
  list(APPEND LONGGRAIN_ISAS avx2 avx512)
  set(avx2_bytes 32)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_bytes 64)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
endif()

function(longgrain_add_kernel_objects name isa bytes)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "FLAGS;SOURCES")
  add_library(${name} OBJECT ${arg_SOURCES})
  longgrain_configure_target(${name})
  target_compile_options(${name} PRIVATE ${arg_FLAGS})
  target_compile_definitions(${name} PRIVATE LONGGRAIN_ISA=${isa} LONGGRAIN_VECTOR_BYTES=${bytes})
endfunction()

function(longgrain_add_kernels library)
  foreach(isa IN LISTS LONGGRAIN_ISAS)
    longgrain_add_kernel_objects(longgrain_kernels_${isa} ${isa} ${${isa}_bytes}
                                 FLAGS ${${isa}_flags} SOURCES ${ARGN})
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:longgrain_kernels_${isa}>)
  endforeach()
  if(avx2 IN_LIST LONGGRAIN_ISAS)
    target_compile_definitions(${library} PRIVATE LONGGRAIN_X86_KERNELS)
  endif()
endfunction()
