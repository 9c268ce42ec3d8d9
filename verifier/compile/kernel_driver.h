/* A main for a kernel that has none: it launches the kernel once, on seeded buffers. The C++ compiler matches the
 * arguments to the parameters, so a wrong count or type is an ordinary compiler error. */
#pragma once

#include "verifier/verify.h"

/* A program, once an #include of the kernel's file stands between its two parts. */
typedef struct {
    const char *before, *after;
} KernelDriver;

/* These print an error and return false if an argument is not understood. */
bool kernel_driver_print(Arena *arena, const VerifyOptions *options, const int64_t block[3], bool is_hip,
                         KernelDriver *driver);
/* Writes the driver, which includes the first source and takes its place. */
bool kernel_driver_wrap(Arena *arena, const VerifyRequest *request, const char *directory, ProgramSource *source);
