# Included with PROGRAM, TEMPLATE, OUTPUT and VERSION set.
# Fills the manual page in from the program's own help, so that the two cannot disagree.

execute_process(COMMAND "${PROGRAM}" --help OUTPUT_VARIABLE usage COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n  copylift [a-z]+" commands "${usage}")
string(REPLACE "\n  copylift " "" commands "${commands}")

set(COMMANDS "")
foreach(command IN LISTS commands)
  execute_process(COMMAND "${PROGRAM}" ${command} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "-" "\\-" help "${help}")
  string(REGEX REPLACE "^usage: " ".SS " help "${help}")
  string(REGEX REPLACE "\n          +" "  " help "${help}")
  string(REGEX REPLACE "\n +([^ \n]+( [^ \n]+)*)  +" "\n.TP\n.B \\1\n\\\\&" help "${help}")
  string(REPLACE "\n\n" "\n" help "${help}")
  string(APPEND COMMANDS "${help}")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)
configure_file("${TEMPLATE}" "${OUTPUT}" @ONLY)
