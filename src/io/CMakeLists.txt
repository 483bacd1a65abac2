target_sources(longgrain PRIVATE
  chunks.cpp
  cursor.cpp
  line_blocks.cpp
  market_assembly.cpp
  market_entries.cpp
  market_header.cpp
  source.cpp
  svmlight.cpp
  svmlight_lines.cpp)
