/* Direct-to-LDS loads, gfx1250's async loads and stores, and the waits for them.
 *
 * Ordinary loads and stores count on vmcnt too. They are left out, which is the worst case: each one can only make a
 * wait cover more, and the compiler is free to move it. */
#include "verifier/amd/amd.h"

#include "verifier/machine/faults.h"
#include "verifier/machine/order.h"
#include "verifier/machine/sites.h"
#include "verifier/machine/wave_copies.h"

enum { DWORD = 4, WIDE_SLOT = 16 };

/* ---- Buffer resources ---- */

typedef struct {
    uint64_t base, bytes;
} Buffer;

uint64_t amd_buffer_handle(uint64_t base, uint64_t stride, uint64_t bytes)
{
    static const Buffer *recent[256]; /* every lane asks for the same few */
    if (stride)
        machine_give_up("a buffer resource with a stride is not modelled");
    const Buffer **slot = &recent[(base ^ bytes << 32) * UINT64_C(0x9E3779B97F4A7C15) >> 56];
    if (!*slot || (*slot)->base != base || (*slot)->bytes != bytes) {
        Buffer *buffer = ARENA_NEW(&machine_arena, Buffer);
        *buffer = (Buffer){base, bytes};
        *slot = buffer;
    }
    return (uintptr_t)*slot;
}

/* ---- Direct-to-LDS ---- */

static void count_copies(const Wave *wave, CopyPath path, uint64_t size)
{
    CodeSite *site = code_site(wave->site);
    site->copy_path = path;
    site->copy_bytes = (uint32_t)size;
    site->copies += (uint64_t)__builtin_popcountll(wave->active);
}

static WaveCopy issue_direct_load(const Wave *wave, uint64_t size)
{
    if (amd_generation() > 10 || (size > DWORD && runtime_device.version != 0x950))
        fault_report(FAULT_BAD_COPY, wave->site, NULL, "loads %d bytes directly to LDS, which %s cannot do", (int)size,
                     runtime_context->architecture);
    count_copies(wave, PATH_DIRECT_LOAD, size);
    return wave_copy_issue(wave, QUEUE_DIRECT_LOADS, false);
}

/* Fills the lane's slot, of which only the first `valid` bytes come from the source. A narrow load is widened to a
 * dword, and one of 12 bytes skips the fourth. */
static void load_slot(const Wave *wave, const WaveCopy *copy, uint64_t lane, uint32_t m0, uint64_t source,
                      uint64_t size, uint64_t valid)
{
    const uint64_t slot = m0 + lane * (size > DWORD ? WIDE_SLOT : DWORD), filled = size < DWORD ? DWORD : size;
    const uint64_t alignment = size == 12 ? DWORD : size;
    running.thread = wave->first_thread + (uint32_t)lane;
    if (size < DWORD && slot % DWORD)
        fault_report(FAULT_MISALIGNED, wave->site, NULL, "copies into an address that is not a multiple of %d", DWORD);
    wave_copy_move(copy, slot, source, valid, alignment);
    wave_copy_zero(copy, slot + valid, filled - valid, valid ? 1 : alignment);
}

static void load_global(const Wave *wave, const void *instruction)
{
    (void)instruction;
    enum { SOURCE, M0, SIZE, OFFSET };
    const uint64_t *scalars = amd_scalars(wave), size = scalars[SIZE], offset = (uint64_t)(int32_t)scalars[OFFSET];
    const WaveCopy copy = issue_direct_load(wave, size);
    FOR_LANES (lane, wave->active)
        load_slot(wave, &copy, lane, (uint32_t)(scalars[M0] + offset), wave->operands[lane][SOURCE] + offset, size,
                  size);
}

/* The range check is by dword, knows no rows, and leaves out the scalar offset. */
static void load_buffer(const Wave *wave, const void *instruction)
{
    (void)instruction;
    enum { RESOURCE, M0, SIZE, LANE_OFFSET, SCALAR_OFFSET, OFFSET };
    const uint64_t *scalars = amd_scalars(wave), size = scalars[SIZE], unit = size < DWORD ? size : DWORD;
    const Buffer *buffer = address_to_pointer(scalars[RESOURCE]);
    const WaveCopy copy = issue_direct_load(wave, size);
    FOR_LANES (lane, wave->active) {
        const uint32_t offset = (uint32_t)(wave->operands[lane][LANE_OFFSET] + scalars[OFFSET]);
        const uint64_t left = offset < buffer->bytes ? (buffer->bytes - offset) & -unit : 0;
        code_site(wave->site)->zero_filled += left < size;
        load_slot(wave, &copy, lane, (uint32_t)(scalars[M0] + scalars[OFFSET]),
                  buffer->base + scalars[SCALAR_OFFSET] + offset, size, left < size ? left : size);
    }
}

/* Where s_waitcnt's immediate keeps its counts. Before gfx11, vmcnt has two more bits at 14. */
static const struct {
    unsigned vector_shift, vector_mask, shared_shift, shared_mask;
} wait_fields[] = {{0, 0xF, 8, 0xF}, {0, 0xF, 8, 0x3F}, {10, 0x3F, 4, 0x3F}};

static size_t wait_layout(void)
{
    return amd_generation() > 10 ? 2 : (size_t)amd_generation() - 9;
}

uint64_t amd_encode_wait(int64_t vector_memory, int64_t shared_memory)
{
    const size_t layout = wait_layout();
    const uint64_t vector = (uint64_t)vector_memory % 64, shared = (uint64_t)shared_memory;
    return (vector & wait_fields[layout].vector_mask) << wait_fields[layout].vector_shift |
           (layout < 2 ? vector / 16 << 14 : 0) |
           (shared & wait_fields[layout].shared_mask) << wait_fields[layout].shared_shift;
}

static void wait_for_counts(const Wave *wave, const void *instruction)
{
    (void)instruction;
    const size_t layout = wait_layout();
    const uint64_t bits = amd_scalars(wave)[0];
    const uint64_t vector = (bits >> wait_fields[layout].vector_shift & wait_fields[layout].vector_mask) |
                            (layout < 2 ? bits >> 14 << 4 & 0x30 : 0);
    if (vector < 63) /* all ones waits for nothing */
        wave_copies_wait(wave, QUEUE_DIRECT_LOADS, vector);
    if (bits >> wait_fields[layout].shared_shift & wait_fields[layout].shared_mask)
        return;
    FOR_LANES (lane, wave->active) {
        running.thread = wave->first_thread + (uint32_t)lane;
        order_drain();
    }
}

/* ---- gfx1250 ---- */

/* The variant is the size, negated for a store. */
static void copy_by_lane(const Wave *wave, const void *instruction)
{
    enum { GLOBAL, SHARED, OFFSET };
    const int variant = ((const AmdInstruction *)instruction)->variant;
    const bool is_store = variant < 0;
    const uint64_t size = (uint64_t)(is_store ? -variant : variant),
                   offset = (uint64_t)(int32_t)amd_scalars(wave)[OFFSET];
    if (runtime_device.version != 0x1250)
        fault_report(FAULT_BAD_COPY, wave->site, NULL, "starts an async copy, which %s cannot do",
                     runtime_context->architecture);
    count_copies(wave, is_store ? PATH_ASYNC_STORE : PATH_ASYNC_LOAD, size);
    const WaveCopy copy = wave_copy_issue(wave, is_store ? QUEUE_ASYNC_STORES : QUEUE_ASYNC_LOADS, is_store);
    FOR_LANES (lane, wave->active) {
        const uint64_t *own = wave->operands[lane];
        running.thread = wave->first_thread + (uint32_t)lane;
        wave_copy_move(&copy, (uint32_t)(own[SHARED] + offset), own[GLOBAL] + offset, size, size);
    }
}

/* Loads and stores share the counter but keep no order with each other, so what is left may be of either kind. */
static void wait_for_async_copies(const Wave *wave, const void *instruction)
{
    (void)instruction;
    wave_copies_wait(wave, QUEUE_ASYNC_LOADS, amd_scalars(wave)[0]);
    wave_copies_wait(wave, QUEUE_ASYNC_STORES, amd_scalars(wave)[0]);
}

#define COPY(name, action, variant) {name, NULL, action, variant, AMD_COPIES}
#define BY_LANE(bits)                                                                                                  \
    COPY("global.load.async.to.lds.b" #bits, copy_by_lane, (bits) / 8),                                                \
        COPY("global.store.async.from.lds.b" #bits, copy_by_lane, -(bits) / 8)

static const AmdInstruction rows[] = {
    COPY("global.load.lds", load_global, 0),
    COPY("load.to.lds.p0", load_global, 0),
    COPY("load.to.lds.p1", load_global, 0),
    COPY("raw.ptr.buffer.load.lds", load_buffer, 0),
    BY_LANE(8),
    BY_LANE(32),
    BY_LANE(64),
    BY_LANE(128),
    {"s.waitcnt", NULL, wait_for_counts, 0, 0},
    {"s.wait.asynccnt", NULL, wait_for_async_copies, 0, 0},
};

const AmdInstructions amd_copy_instructions = {rows, COUNT_OF(rows)};
