/* PTX's special registers (section 10). */
#include "verifier/nvidia/ptx.h"

#include "core/support/text.h"

static const uint32_t warp_size = WARP_LANES, zero = 0, one = 1;

static const struct {
    const char *name;
    const uint32_t *value;
} plain_registers[] = {
    {"tid.x", &running.thread_index.x},
    {"tid.y", &running.thread_index.y},
    {"tid.z", &running.thread_index.z},
    {"ntid.x", &running.block_shape.x},
    {"ntid.y", &running.block_shape.y},
    {"ntid.z", &running.block_shape.z},
    {"ctaid.x", &running.block_index.x},
    {"ctaid.y", &running.block_index.y},
    {"ctaid.z", &running.block_index.z},
    {"nctaid.x", &running.grid_shape.x},
    {"nctaid.y", &running.grid_shape.y},
    {"nctaid.z", &running.grid_shape.z},
    {"dynamic_smem_size", &running.dynamic_shared_bytes},
    {"warpsize", &warp_size},
    {"WARP_SZ", &warp_size},
    {"smid", &zero},
    /* No launch has clusters, so each block is one. */
    {"cluster_ctarank", &zero},
    {"cluster_nctarank", &one},
};

static uint64_t lane_id(void)
{
    return running.thread % WARP_LANES;
}

static uint64_t warp_id(void)
{
    return running.thread / WARP_LANES;
}

static uint64_t lanes_equal(void)
{
    return UINT64_C(1) << lane_id();
}

static uint64_t lanes_below(void)
{
    return lanes_equal() - 1;
}

static uint64_t lanes_up_to(void)
{
    return lanes_below() | lanes_equal();
}

static uint64_t lanes_above(void)
{
    return (uint32_t)~lanes_up_to();
}

static uint64_t lanes_from(void)
{
    return (uint32_t)~lanes_below();
}

static uint64_t total_shared_bytes(void)
{
    return running.static_shared_bytes + running.dynamic_shared_bytes;
}

/* Time passes only when it is read, so that two runs agree and a timed wait ends. */
static uint64_t read_clock(void)
{
    static uint64_t ticks;
    return ticks += 1000;
}

/* Cooperative groups keep their scratch space in the shared memory that the driver reserves for each block. */
static uint64_t reserved_shared_memory(void)
{
    static const DeviceObject *reserved;
    if (!reserved)
        reserved = space_allocate(OBJECT_SHARED, 1024, 128, "the block's reserved shared memory");
    if (!reserved)
        machine_give_up("the program has too many shared variables");
    return reserved->base;
}

static const struct {
    const char *name;
    uint64_t (*read)(void);
} computed_registers[] = {
    {"laneid", lane_id},          {"warpid", warp_id},
    {"lanemask_eq", lanes_equal}, {"lanemask_lt", lanes_below},
    {"lanemask_le", lanes_up_to}, {"lanemask_gt", lanes_above},
    {"lanemask_ge", lanes_from},  {"total_smem_size", total_shared_bytes},
    {"clock", read_clock},        {"clock64", read_clock},
    {"globaltimer", read_clock},  {"reserved_smem_offset_1", reserved_shared_memory},
};

const uint32_t *ptx_plain_register(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(plain_registers); i++)
        if (string_equal(name, plain_registers[i].name))
            return plain_registers[i].value;
    return NULL;
}

bool ptx_special_register(const char *name, PtxValue *value)
{
    value->plain = ptx_plain_register(name);
    for (size_t i = 0; i < COUNT_OF(computed_registers); i++)
        if (string_equal(name, computed_registers[i].name))
            value->special = computed_registers[i].read;
    return value->plain || value->special;
}
