# Chooses the matrix product behind src/base/blas.cpp: a BLAS, else Eigen's, else none. The Python
# extension links none, because SciPy lends it one at run time.
function(longgrain_add_blas library)
  set(source ${PROJECT_SOURCE_DIR}/src/base/blas.cpp)
  target_sources(${library} PRIVATE ${source})
  if(LONGGRAIN_PYTHON)
    return()
  endif()

  set(BLA_SIZEOF_INTEGER 4)
  find_package(BLAS QUIET)
  # A plain libblas is as a rule the reference code, which is slower than taking no products.
  if(BLAS_FOUND AND (BLA_VENDOR STREQUAL "Generic" OR NOT BLAS_LIBRARIES MATCHES "/libblas\\."))
    message(STATUS "Matrix products: ${BLAS_LIBRARIES}")
    target_link_libraries(${library} PRIVATE ${BLAS_LIBRARIES} ${BLAS_LINKER_FLAGS})
    set_source_files_properties(${source} TARGET_DIRECTORY ${library}
                                PROPERTIES COMPILE_DEFINITIONS LONGGRAIN_LINKS_BLAS)
    return()
  endif()

  find_package(Eigen3 CONFIG QUIET)
  if(Eigen3_FOUND)
    message(STATUS "Matrix products: Eigen ${Eigen3_VERSION}")
    get_target_property(headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
    list(TRANSFORM headers PREPEND -isystem)  # Other files compile as they do for Python.
    set_source_files_properties(${source} TARGET_DIRECTORY ${library}
                                PROPERTIES COMPILE_DEFINITIONS LONGGRAIN_USES_EIGEN COMPILE_OPTIONS "${headers}")
    return()
  endif()
  message(STATUS "Matrix products: none. OpenBLAS or Eigen would speed up points in many dimensions")
endfunction()
