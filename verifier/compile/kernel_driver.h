/* A main for a kernel that has none: it launches the kernel once, on seeded buffers. The C++ compiler matches the
 * arguments to the parameters, so a wrong count or type is an ordinary compiler error. */
#pragma once

#include "verifier/verify.h"

/* Writes the driver, which includes the first source and takes its place. Prints an error and returns false if an
 * argument is not understood. */
bool kernel_driver_wrap(Arena *arena, const VerifyRequest *request, const char *directory, ProgramSource *source);
