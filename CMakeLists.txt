cmake_minimum_required(VERSION 3.20)
project(copylift VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
# Inside another project, its compilation database and its build type are its own business.
if(is_top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
endif()
# Assertions guard the proofs, so optimised builds keep them.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELWITHDEBINFO "${CMAKE_C_FLAGS_RELWITHDEBINFO}")
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

option(COPYLIFT_WERROR "Treat compiler warnings as errors" OFF)
add_compile_options(-Wall -Wextra $<$<BOOL:${COPYLIFT_WERROR}>:-Werror>)
option(COPYLIFT_SANITIZE "Build with AddressSanitizer, UBSan and libFuzzer; needs clang" OFF)
if(COPYLIFT_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link
    -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_definitions(_GNU_SOURCE)
include_directories(${PROJECT_SOURCE_DIR})

include(cmake/Dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.c)
add_library(copylift_core STATIC ${core_sources})

file(GLOB_RECURSE rewriter_sources CONFIGURE_DEPENDS
  frontend/*.c analysis/*.c matchers/*.c transforms/*.c rewriter/*.c checker/*.c driver/report/*.c
  driver/rewrite/*.c)
add_library(copylift_rewriter STATIC ${rewriter_sources})
target_link_libraries(copylift_rewriter PUBLIC copylift_core libclang z3 jansson git2)

file(GLOB_RECURSE verifier_sources CONFIGURE_DEPENDS verifier/*.c)
add_library(copylift_verifier STATIC ${verifier_sources})
target_link_libraries(copylift_verifier PUBLIC copylift_core llvm jansson m)
# PTX instructions name their rounding mode.
set_property(SOURCE verifier/nvidia/ptx_numbers.c PROPERTY COMPILE_OPTIONS -frounding-math)

file(GLOB cli_sources CONFIGURE_DEPENDS driver/cli/*.c driver/options/*.c driver/project/*.c driver/recheck/*.c tuner/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(copylift_cli STATIC ${cli_sources})
target_link_libraries(copylift_cli PUBLIC copylift_rewriter copylift_verifier yaml stdc++) # for __cxa_demangle

add_executable(copylift driver/cli/main.c)
target_link_libraries(copylift PRIVATE copylift_cli)

# The headers as users get them, with a shield against their macros.
set(runtime_include_dir ${PROJECT_BINARY_DIR}/generated/runtime_headers)
file(GLOB_RECURSE runtime_headers CONFIGURE_DEPENDS runtime_headers/*.h)
add_custom_command(OUTPUT ${runtime_include_dir}/copylift/detail/restore_macros.h VERBATIM
  COMMAND ${CMAKE_COMMAND} -DFROM=${PROJECT_SOURCE_DIR}/runtime_headers -DTO=${runtime_include_dir}
    -P ${PROJECT_SOURCE_DIR}/cmake/RuntimeHeaders.cmake
  DEPENDS ${runtime_headers} cmake/RuntimeHeaders.cmake)
add_custom_target(copylift_runtime_headers DEPENDS ${runtime_include_dir}/copylift/detail/restore_macros.h)
add_dependencies(copylift copylift_runtime_headers)

# It is loaded into compilers, so it takes none of this directory's options, such as the sanitizers.
add_library(copylift_preload MODULE driver/preload/preload.c)
set_target_properties(copylift_preload PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "" PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
target_link_libraries(copylift_preload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(copylift copylift_preload)

# An installed copy finds its files by their path from the program, so that it can be moved.
include(GNUInstallDirs)
file(RELATIVE_PATH data_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/copylift)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/copylift)
set_property(SOURCE core/support/toolchain.c PROPERTY COMPILE_DEFINITIONS
  COPYLIFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" COPYLIFT_LLVM_ROOT="${COPYLIFT_LLVM_ROOT}"
  COPYLIFT_RUNTIME_INCLUDE_DIR="${runtime_include_dir}"
  COPYLIFT_DATA_FROM_BIN="${data_from_bin}" COPYLIFT_PRELOAD_FROM_BIN="${lib_from_bin}/copylift_preload.so"
  COPYLIFT_BUILT_PRELOAD="${PROJECT_BINARY_DIR}/copylift_preload.so")
target_compile_definitions(copylift_rewriter PUBLIC COPYLIFT_VERSION="${PROJECT_VERSION}")

# What a project that uses copylift sees, through FetchContent as through find_package.
add_executable(copylift::copylift ALIAS copylift)
set_target_properties(copylift PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}> COPYLIFT_PROGRAM ${PROJECT_BINARY_DIR}/copylift)
add_library(copylift_runtime INTERFACE)
add_library(copylift::runtime ALIAS copylift_runtime)
set_property(TARGET copylift_runtime PROPERTY EXPORT_NAME runtime)
target_include_directories(copylift_runtime INTERFACE $<BUILD_INTERFACE:${runtime_include_dir}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_DATADIR}/copylift/runtime_headers>)
add_dependencies(copylift_runtime copylift_runtime_headers)
include(cmake/copyliftRewrite.cmake)

if(is_top_level)
  include(cmake/Install.cmake)
endif()

option(COPYLIFT_TESTS "Build the tests" ${is_top_level})
if(COPYLIFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_executable(check_time benchmarks/check_time.c)
  target_link_libraries(check_time PRIVATE copylift_cli)
endif()
