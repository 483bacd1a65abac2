add_executable(dense_step dense_step.cpp)
longgrain_configure_target(dense_step)
target_link_libraries(dense_step PRIVATE longgrain)

add_executable(gpu_dense_step gpu_dense_step.cpp)
longgrain_configure_target(gpu_dense_step)
target_link_libraries(gpu_dense_step PRIVATE longgrain)

if(LONGGRAIN_WITH_HUB)
  add_executable(hub_memory hub_memory.cpp)
  longgrain_configure_target(hub_memory)
  target_link_libraries(hub_memory PRIVATE longgrain)
endif()
