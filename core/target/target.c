#include "core/target/target.h"

#include "core/support/text.h"
#include "core/support/vec.h"

#include <string.h>

enum { KIB = 1024 };

/* From the CUDA Programming Guide, "Compute Capabilities". */
#define SM(number, shared_kib, blocks, threads)                                                                        \
    {.name = "sm_" #number,                                                                                            \
     .vendor = VENDOR_NVIDIA,                                                                                          \
     .mechanism = (number) >= 80 ? COPY_BY_LANE : COPY_THROUGH_REGISTERS,                                              \
     .widest_copy = (number) >= 80 ? 16 : 0,                                                                           \
     .has_tensor_copy = (number) >= 90,                                                                                \
     .wave_lanes = 32,                                                                                                 \
     .banks = 32,                                                                                                      \
     .static_shared_limit = 48 * KIB,                                                                                  \
     .shared_per_sm = (shared_kib) * KIB,                                                                              \
     .shared_reserved_per_block = (number) >= 80 ? KIB : 0,                                                            \
     .shared_unit = (number) >= 80 ? 128 : 256,                                                                        \
     .blocks_per_sm = (blocks),                                                                                        \
     .threads_per_sm = (threads),                                                                                      \
     .registers_per_sm = 64 * KIB}

/* From LLVM's AMDGPUUsage and AMD's ISA guides. A CU of gfx9 has four SIMDs of 8 or 10 waves; a WGP has four of 16. */
#define GFX9(id, widest, lds_kib, unit, bank_count, waves, vgprs)                                                      \
    {.name = "gfx" #id,                                                                                                \
     .vendor = VENDOR_AMD,                                                                                             \
     .mechanism = (widest) ? COPY_BY_WAVE : COPY_THROUGH_REGISTERS,                                                    \
     .widest_copy = (widest),                                                                                          \
     .wave_lanes = 64,                                                                                                 \
     .banks = (bank_count),                                                                                            \
     .static_shared_limit = (lds_kib) * KIB,                                                                           \
     .shared_per_sm = (lds_kib) * KIB,                                                                                 \
     .shared_unit = (unit),                                                                                            \
     .blocks_per_sm = 32,                                                                                              \
     .threads_per_sm = 4 * (waves) * 64,                                                                               \
     .registers_per_sm = 4 * (vgprs) * 64}
#define RDNA(id, vgprs)                                                                                                \
    {.name = "gfx" #id,                                                                                                \
     .vendor = VENDOR_AMD,                                                                                             \
     .wave_lanes = 32,                                                                                                 \
     .banks = 32,                                                                                                      \
     .static_shared_limit = 64 * KIB,                                                                                  \
     .shared_per_sm = 128 * KIB,                                                                                       \
     .shared_unit = 512,                                                                                               \
     .blocks_per_sm = 32,                                                                                              \
     .threads_per_sm = 2048,                                                                                           \
     .registers_per_sm = 4 * (vgprs) * 32}

static const Target targets[] = {
    SM(50, 64, 32, 2048),
    SM(52, 96, 32, 2048),
    SM(53, 64, 32, 2048),
    SM(60, 64, 32, 2048),
    SM(61, 96, 32, 2048),
    SM(62, 64, 32, 2048),
    SM(70, 96, 32, 2048),
    SM(72, 96, 32, 2048),
    SM(75, 64, 16, 1024),
    SM(80, 164, 32, 2048),
    SM(86, 100, 16, 1536),
    SM(87, 164, 16, 1536),
    SM(88, 100, 16, 1536),
    SM(89, 100, 24, 1536),
    SM(90, 228, 32, 2048),
    SM(100, 228, 32, 2048),
    SM(101, 228, 24, 1536), /* CUDA 12's name for sm_110 */
    SM(103, 228, 32, 2048),
    SM(110, 228, 24, 1536),
    SM(120, 100, 24, 1536),
    SM(121, 100, 24, 1536),
    GFX9(900, 0, 64, 512, 32, 10, 256),
    GFX9(902, 0, 64, 512, 32, 10, 256),
    GFX9(904, 0, 64, 512, 32, 10, 256),
    GFX9(906, 0, 64, 512, 32, 10, 256),
    GFX9(908, 0, 64, 512, 32, 10, 256),
    GFX9(909, 0, 64, 512, 32, 10, 256),
    GFX9(90c, 0, 64, 512, 32, 10, 256),
    GFX9(90a, 4, 64, 512, 32, 8, 512),
    GFX9(942, 4, 64, 512, 32, 8, 512),
    GFX9(950, 16, 160, 1280, 64, 8, 512),
    RDNA(1010, 1024),
    RDNA(1011, 1024),
    RDNA(1012, 1024),
    RDNA(1013, 1024),
    RDNA(1030, 1024),
    RDNA(1031, 1024),
    RDNA(1032, 1024),
    RDNA(1033, 1024),
    RDNA(1034, 1024),
    RDNA(1035, 1024),
    RDNA(1036, 1024),
    RDNA(1100, 1536),
    RDNA(1101, 1536),
    RDNA(1102, 1024),
    RDNA(1103, 1024),
    RDNA(1150, 1024),
    RDNA(1151, 1536),
    RDNA(1152, 1024),
    RDNA(1153, 1024),
    RDNA(1200, 1536),
    RDNA(1201, 1536),
    {.name = "gfx1250",
     .vendor = VENDOR_AMD,
     .mechanism = COPY_BY_LANE,
     .widest_copy = 16,
     .has_tensor_copy = true,
     .wave_lanes = 32,
     .banks = 64,
     .static_shared_limit = 320 * KIB,
     .shared_per_sm = 320 * KIB,
     .shared_unit = 2 * KIB,
     .blocks_per_sm = 32,
     .threads_per_sm = 2048,
     .registers_per_sm = 4 * 1024 * 32},
};

const Target *target_table(size_t *count)
{
    *count = COUNT_OF(targets);
    return targets;
}

static bool is_named(const Target *target, const char *name)
{
    if (target->vendor == VENDOR_AMD)
        return string_starts_with(name, target->name) && strcspn(name, ":") == strlen(target->name);
    if (!string_starts_with(name, "sm_") && !string_starts_with(name, "compute_") && !string_starts_with(name, "lto_"))
        return false;
    const char *wanted = strchr(name, '_'), *number = strchr(target->name, '_');
    if (!string_starts_with(wanted, number))
        return false;
    const char *suffix = wanted + strlen(number);
    return !*suffix || string_equal(suffix, "a") || string_equal(suffix, "f");
}

const Target *target_find(const char *name)
{
    /* ROCm 6's early names, and the generic targets, each by the oldest device that it covers. */
    static const char *const others[][2] = {
        {"gfx940", "gfx942"},         {"gfx941", "gfx942"},           {"gfx9-generic", "gfx900"},
        {"gfx9-4-generic", "gfx942"}, {"gfx10-1-generic", "gfx1010"}, {"gfx10-3-generic", "gfx1030"},
        {"gfx11-generic", "gfx1100"}, {"gfx12-generic", "gfx1200"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (is_named(&(Target){.name = others[i][0], .vendor = VENDOR_AMD}, name))
            return target_find(others[i][1]);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (is_named(&targets[i], name))
            return &targets[i];
    return NULL;
}

const Target *target_default(GpuVendor vendor)
{
    return target_find(vendor == VENDOR_AMD ? "gfx950" : "sm_80");
}

static long round_up(long value, long unit)
{
    return (value + unit - 1) / unit * unit;
}

int target_resident_blocks(const Target *target, int threads, long shared_bytes)
{
    long blocks = target->threads_per_sm / round_up(threads, target->wave_lanes);
    const long allocated = round_up(shared_bytes + target->shared_reserved_per_block, target->shared_unit);
    if (allocated && target->shared_per_sm / allocated < blocks)
        blocks = target->shared_per_sm / allocated;
    return (int)(blocks < target->blocks_per_sm ? blocks : target->blocks_per_sm);
}

bool target_has(const Target *target, Capability capability)
{
    switch (capability) {
    case HAS_ASYNC_COPY:
        return target_has_async_copy(target);
    case HAS_COPY_BY_LANE:
        return target->mechanism == COPY_BY_LANE;
    case HAS_DIRECT_TO_LDS:
        return target->mechanism == COPY_BY_WAVE;
    case HAS_TMA:
        return target->has_tensor_copy && target->vendor == VENDOR_NVIDIA;
    case HAS_TDM:
        return target->has_tensor_copy && target->vendor == VENDOR_AMD;
    default:
        return target->vendor == VENDOR_NVIDIA;
    }
}
