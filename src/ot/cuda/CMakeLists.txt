target_sources(longgrain PRIVATE
  backend.cpp
  open_stream.cpp)
