target_sources(longgrain PRIVATE
  copies.cpp
  descent.cpp
  minimize.cpp
  plain_sgd.cpp
  scheduler.cpp
  scheduler_async.cpp
  scheduler_rounds.cpp
  sharing.cpp)
add_subdirectory(linear)

add_subdirectory(cut)
