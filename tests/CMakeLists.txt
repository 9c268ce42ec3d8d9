# Tests register themselves by where they lie:
#   unit/NAME.c     a cmocka program, linked with the whole project
#   scripts/NAME.*  an executable that exits with 0 to pass and 77 to be skipped
#   golden/NAME.cu  a rewrite beside its expected output, or the same in .hip; run-golden describes the format
#   fuzz/NAME.c     a target for libFuzzer, which is run on fuzz/seeds/NAME; scripts/fuzz-parsers goes further
# Each runs in the root of the source tree, with $COPYLIFT naming the program and its directory first on PATH.

copylift_import(cmocka cmocka.h libcmocka-dev cmocka)

function(copylift_add_test name)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-environment ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(unit_${name} ${source})
  target_link_libraries(unit_${name} PRIVATE copylift_cli cmocka)
  copylift_add_test(unit/${name} $<TARGET_FILE:unit_${name}>)
endforeach()

file(GLOB fuzz_targets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds fuzz/seeds/*)
foreach(name IN LISTS fuzz_targets)
  add_executable(fuzz_${name} fuzz/${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE copylift_cli)
  if(COPYLIFT_SANITIZE)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    copylift_add_test(fuzz/${name} $<TARGET_FILE:fuzz_${name}> tests/fuzz/seeds/${name})
  endif()
endforeach()

file(GLOB script_tests CONFIGURE_DEPENDS LIST_DIRECTORIES false scripts/*)
foreach(script IN LISTS script_tests)
  get_filename_component(name ${script} NAME_WE)
  copylift_add_test(scripts/${name} ${script})
endforeach()

file(GLOB golden_tests CONFIGURE_DEPENDS golden/*.cu golden/*.hip)
list(FILTER golden_tests EXCLUDE REGEX "\\.expected\\.")
foreach(source IN LISTS golden_tests)
  get_filename_component(name ${source} NAME_WE)
  copylift_add_test(golden/${name} ${CMAKE_CURRENT_SOURCE_DIR}/run-golden ${source})
endforeach()
