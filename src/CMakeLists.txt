target_sources(longgrain PRIVATE
  base/buffer.cpp
  base/isa.cpp
  base/monitor.cpp
  base/resources.cpp
  base/summary.cpp
  base/team.cpp
  device/parse_device.cpp
  device/stream.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/Blas.cmake)
longgrain_add_blas(longgrain)

add_subdirectory(comm)
add_subdirectory(concord)
add_subdirectory(io)
add_subdirectory(machine)
add_subdirectory(ot)
add_subdirectory(plan)
add_subdirectory(sgd)
add_subdirectory(spmm)
add_subdirectory(sgd/factor)
add_subdirectory(train)
if(LONGGRAIN_WITH_HUB)
  add_subdirectory(hub)
endif()

set(simd_sources
  ${hub_simd_sources}
  ${machine_simd_sources}
  ${ot_simd_sources}
  ${spmm_simd_sources}
  ${factor_simd_sources}
  ${train_simd_sources})
list(TRANSFORM simd_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
longgrain_add_kernels(longgrain ${simd_sources})
set(LONGGRAIN_SIMD_SOURCES ${simd_sources} PARENT_SCOPE)
