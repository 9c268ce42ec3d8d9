/* Verification, as the commands use it: from a project and its rewrite to the verifier's requests. */
#pragma once

#include "driver/cli/lift.h"

/* A request for programs with these flags, which lacks their sources. Prints an error and returns false if the
 * toolchain is not there. */
bool verifying_describe(Arena *arena, const Options *options, const CompilerFlags *flags, bool is_hip,
                        VerifyRequest *request);
/* The rewrite that `copylift rewrite -i` would make, headers included. It exists only in memory. */
bool verifying_own_rewrite(Arena *arena, const Lifted *lifted, VerifyRequest *request);
/* The files of --against in place of the operands that they replace. */
void verifying_given_rewrite(Arena *arena, const Options *options, VerifyRequest *request);

/* A request with no host code for each unit that has a kernel to verify. `lifted` is NULL under --against. */
bool verifying_kernel_requests(Arena *arena, const Options *options, const Project *project, const Lifted *lifted,
                               VerifyRequests *requests);

/* rewrite --verify: turns off each kernel whose rewrite does not pass, and says in the report what the others ran. */
bool verifying_keep_what_passes(Arena *arena, const Options *options, Project *project, Lifted *lifted);
