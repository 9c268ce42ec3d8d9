/* Made launches reach a rewrite's second entry as its host code would: through the launcher that copylift wrote, which
 * builds the TMA descriptors, sizes the stages and chooses the entry. No other host code is loaded. */
#pragma once

#include "verifier/compile/bitcode.h"
#include "verifier/jit/jit.h"

/* Follows the compilation of the device code. Returns the names of the kernels that have a launcher. */
Strings launchers_load(const Compilation *compilation, const Jit *jit, const DeviceUnit *unit);
/* Launches by way of the kernel's launcher. False if this overload has none. */
bool launchers_run(const GridLaunch *launch);
