include(${PROJECT_SOURCE_DIR}/cmake/Blas.cmake)
longgrain_add_blas(longgrain)

target_sources(longgrain PRIVATE
  centring.cpp
  distance_tiles.cpp
  field.cpp
  kernels/dispatch.cpp
  kernels/reference.cpp
  lister.cpp
  panels.cpp
  recollection.cpp
  screen.cpp
  search.cpp
  targets.cpp
  tile.cpp
  tiled_cost.cpp)

set(tiles_simd_sources ot/tiles/kernels/simd.cpp PARENT_SCOPE)
