target_sources(longgrain PRIVATE
  cell_rows.cpp
  chunks.cpp
  cursor.cpp
  line_blocks.cpp
  market_assembly.cpp
  market_entries.cpp
  market_header.cpp
  ratings.cpp
  repeats.cpp
  source.cpp
  svmlight.cpp
  svmlight_lines.cpp
  timestamp.cpp)
