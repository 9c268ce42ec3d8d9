# Imported targets for the libraries that copylift links. A missing one names its Debian package.

set(COPYLIFT_LLVM_ROOT /usr/lib/llvm-22 CACHE PATH "Installation prefix of LLVM and clang 22")

function(copylift_import target header package)
  find_path(${target}_INCLUDE_DIR ${header} HINTS ${COPYLIFT_LLVM_ROOT}/include)
  find_library(${target}_LIBRARY NAMES ${ARGN} HINTS ${COPYLIFT_LLVM_ROOT}/lib)
  if(NOT ${target}_INCLUDE_DIR OR NOT ${target}_LIBRARY)
    message(FATAL_ERROR "${header} or its library was not found: install ${package}, or run scripts/setup")
  endif()
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${target}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${target}_INCLUDE_DIR})
endfunction()

copylift_import(libclang clang-c/Index.h libclang-22-dev clang-22 clang)
copylift_import(llvm llvm-c/Core.h llvm-22-dev LLVM-22 LLVM)
copylift_import(z3 z3.h libz3-dev z3)
copylift_import(jansson jansson.h libjansson-dev jansson)
copylift_import(git2 git2.h libgit2-dev git2)
copylift_import(yaml yaml.h libyaml-dev yaml)
