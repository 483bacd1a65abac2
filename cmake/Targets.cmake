# The settings that all of our own targets share.
function(longgrain_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON
                                             CXX_VISIBILITY_PRESET hidden)
  # Without contraction, a kernel and its scalar caller round alike on every instruction set.
  # Without errno, square roots vectorise.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow
                                           -Wno-missing-field-initializers)
  if(LONGGRAIN_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
  if(LONGGRAIN_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${LONGGRAIN_SANITIZE}
                                             -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC -fsanitize=${LONGGRAIN_SANITIZE})
  endif()
endfunction()

# Parsing the standard headers is a quarter of a sanitized build. Other builds do without this, so
# that they notice a missing #include and can share a compiler cache.
function(longgrain_precompile target)
  if(LONGGRAIN_SANITIZE)
    set(headers algorithm array atomic chrono cmath deque filesystem functional map memory mutex
                numeric optional ranges span sstream thread variant vector ${ARGN})
    list(TRANSFORM headers REPLACE ".+" "<\\0>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()

# The library does the work, and optimising a test's assertions takes longer than running them.
function(longgrain_configure_tests target)
  longgrain_configure_target(${target})
  longgrain_precompile(${target} ${ARGN})
  if(LONGGRAIN_SANITIZE)
    target_compile_options(${target} PRIVATE -Og)
  else()
    target_compile_options(${target} PRIVATE -O1)
  endif()
endfunction()
