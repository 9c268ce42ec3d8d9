/* Runs clang to turn a program's sources into unoptimised bitcode. The vendor's headers take most of clang's time, so
 * they are precompiled and kept in the cache. */
#pragma once

#include "verifier/vendor.h"
#include "verifier/verify.h"

typedef struct {
    Strings device; /* one for each GPU source, in the order that the host code numbers them */
    Strings host;
} Bitcode;

typedef struct {
    Arena *arena;
    const Vendor *vendor;
    const VerifyRequest *request;
    const ProgramSource *source;
    const char *directory;   /* for the outputs */
    unsigned passes;         /* a bit for each CompilerPass that a GPU source gets */
    CompilerPass first_pass; /* two compilations that start differently share the work of filling the cache */
} Compilation;

/* Returns clang's errors, or NULL on success. */
const char *bitcode_compile(const Compilation *compilation, Bitcode *bitcode);
/* The headers outside the system's directories that the last pass read. */
Strings bitcode_headers_read(const Compilation *compilation);
