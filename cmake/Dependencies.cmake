# Imported targets for the libraries that copylift links. A missing one names its Debian package.
#
# A machine may have Debian's and conda's copies of each. A header is therefore only ever paired with the library of
# its own prefix, and LLVM's prefix is searched first, since its include directory comes first for the compiler too.

find_path(COPYLIFT_LLVM_ROOT lib/clang/22/include/stddef.h NO_DEFAULT_PATH DOC "Installation prefix of LLVM and clang 22"
  PATHS ${CMAKE_PREFIX_PATH} /usr/lib/llvm-22 ENV CONDA_PREFIX /usr /usr/local)
if(NOT EXISTS "${COPYLIFT_LLVM_ROOT}/lib/clang/22/include/stddef.h")
  message(FATAL_ERROR "clang 22 was not found: run scripts/setup, or name its prefix with -DCOPYLIFT_LLVM_ROOT")
endif()

# copylift_import(<target> <header> <package> <library name>... [IN_LLVM_ROOT])
function(copylift_import target header package)
  cmake_parse_arguments(arg IN_LLVM_ROOT "" "" ${ARGN})
  # Found again each time, or a change of COPYLIFT_LLVM_ROOT would keep the old prefix's.
  unset(${target}_INCLUDE_DIR CACHE)
  unset(${target}_LIBRARY CACHE)
  find_path(${target}_INCLUDE_DIR ${header} PATHS ${COPYLIFT_LLVM_ROOT}/include NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  if(NOT arg_IN_LLVM_ROOT)
    find_path(${target}_INCLUDE_DIR ${header} PATH_SUFFIXES ${target})
  endif()
  if(NOT ${target}_INCLUDE_DIR)
    message(FATAL_ERROR "${header} was not found: install ${package}, or run scripts/setup")
  endif()
  string(REGEX REPLACE "/include(/${target})?/?$" "" prefix ${${target}_INCLUDE_DIR})
  find_library(${target}_LIBRARY NAMES ${arg_UNPARSED_ARGUMENTS} NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
    PATHS ${prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE} ${prefix}/lib64 ${prefix}/lib)
  if(NOT ${target}_LIBRARY)
    message(FATAL_ERROR "${prefix} has ${header} but not its library: install ${package}, or run scripts/setup")
  endif()
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${target}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${target}_INCLUDE_DIR})
endfunction()

copylift_import(libclang clang-c/Index.h libclang-22-dev clang-22 clang IN_LLVM_ROOT)
copylift_import(llvm llvm-c/Core.h llvm-22-dev LLVM-22 LLVM IN_LLVM_ROOT)
copylift_import(z3 z3.h libz3-dev z3)
copylift_import(jansson jansson.h libjansson-dev jansson)
copylift_import(git2 git2.h libgit2-dev git2)
copylift_import(yaml yaml.h libyaml-dev yaml)
