target_sources(longgrain PRIVATE
  distance_tiles.cpp
  tiled_cost.cpp)

set(tiles_simd_sources "" PARENT_SCOPE)
