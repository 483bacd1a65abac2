target_sources(longgrain PRIVATE
  infer_network.cpp
  inventory.cpp
  probe.cpp
  probe_host.cpp
  racks.cpp)
target_link_libraries(longgrain PRIVATE ${CMAKE_DL_LIBS})

set(machine_simd_sources machine/kernels/simd.cpp PARENT_SCOPE)
