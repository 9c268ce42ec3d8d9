/* Entries: what the vendor's compiler says about each __global__ function that it compiled. */
#pragma once

#include "core/target/target.h"
#include "tuner/cubin.h"
#include "tuner/main_loop.h"

typedef struct {
    const char *symbol;
    const char *signature; /* demangled */
    const char *name;      /* "ns::gemm<32>" */
    const char *plain;     /* "gemm" */
    int registers, scalar_registers;
    int spill_bytes;    /* of a thread's stack, spills included */
    long shared_bytes;  /* static */
    bool calls_library; /* that was not linked, so the registers are only its own */
    int unrolled;       /* see cubin_unrolled */
    MainLoop loop;
} Entry;

typedef VEC(Entry) Entries;

/* From `ptxas -v`, the cubin and `cuobjdump -sass`; the last two may be empty. */
Entries entries_from_ptxas(Arena *arena, const char *log, Cubin cubin, const char *sass);
Entries entries_from_amdgcn(Arena *arena, const char *assembly);

/* An entry with only its names filled in. */
Entry entry_named(Arena *arena, const char *symbol);
/* The entry of `version` that a launch of `original` takes on the target: a second entry point, or else its namesake.
 * NULL if there is none. */
const Entry *entry_counterpart(Entries version, Entries originals, const Entry *original, const Target *target);
int entry_resident_blocks(const Entry *entry, const Target *target, int threads, long dynamic_bytes);
