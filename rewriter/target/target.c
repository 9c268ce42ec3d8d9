#include "target/target.h"

#include "support/text.h"
#include "support/vec.h"

#include <string.h>

enum { KIB = 1024 };

/* From the CUDA Programming Guide, "Compute Capabilities". */
static const Target targets[] = {
    {"sm_50", false, 64 * KIB, 0, 256, 32, 2048},    {"sm_52", false, 96 * KIB, 0, 256, 32, 2048},
    {"sm_53", false, 64 * KIB, 0, 256, 32, 2048},    {"sm_60", false, 64 * KIB, 0, 256, 32, 2048},
    {"sm_61", false, 96 * KIB, 0, 256, 32, 2048},    {"sm_62", false, 64 * KIB, 0, 256, 32, 2048},
    {"sm_70", false, 96 * KIB, 0, 256, 32, 2048},    {"sm_72", false, 96 * KIB, 0, 256, 32, 2048},
    {"sm_75", false, 64 * KIB, 0, 256, 16, 1024},    {"sm_80", true, 164 * KIB, KIB, 128, 32, 2048},
    {"sm_86", true, 100 * KIB, KIB, 128, 16, 1536},  {"sm_87", true, 164 * KIB, KIB, 128, 16, 1536},
    {"sm_89", true, 100 * KIB, KIB, 128, 24, 1536},  {"sm_90", true, 228 * KIB, KIB, 128, 32, 2048},
    {"sm_100", true, 228 * KIB, KIB, 128, 32, 2048}, {"sm_103", true, 228 * KIB, KIB, 128, 32, 2048},
    {"sm_110", true, 228 * KIB, KIB, 128, 24, 1536}, {"sm_120", true, 100 * KIB, KIB, 128, 24, 1536},
    {"sm_121", true, 100 * KIB, KIB, 128, 24, 1536},
};

const Target *target_table(size_t *count)
{
    *count = COUNT_OF(targets);
    return targets;
}

bool target_has_tensor_copy(const Target *target)
{
    return target >= target_find("sm_90");
}

const Target *target_find(const char *name)
{
    if (!string_starts_with(name, "sm_") && !string_starts_with(name, "compute_"))
        return NULL;
    const char *wanted = strchr(name, '_');
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        const char *number = strchr(targets[i].name, '_');
        if (!string_starts_with(wanted, number))
            continue;
        const char *suffix = wanted + strlen(number);
        if (!*suffix || string_equal(suffix, "a") || string_equal(suffix, "f"))
            return &targets[i];
    }
    return NULL;
}

static long round_up(long value, long unit)
{
    return (value + unit - 1) / unit * unit;
}

int target_resident_blocks(const Target *target, int threads, long shared_bytes)
{
    long blocks = target->threads_per_sm / round_up(threads, WARP_LANES);
    const long allocated = round_up(shared_bytes + target->shared_reserved_per_block, target->shared_unit);
    if (allocated && target->shared_per_sm / allocated < blocks)
        blocks = target->shared_per_sm / allocated;
    return (int)(blocks < target->blocks_per_sm ? blocks : target->blocks_per_sm);
}
