/* Instructions that move values between the lanes of a wave. Only the wave barrier orders memory. */
#include "verifier/amd/amd.h"

#include <llvm-c/Core.h>

static void give_to_all(const Wave *wave, uint64_t value)
{
    FOR_LANES (lane, wave->active)
        wave->operands[lane][0] = value;
}

/* An inactive lane gives zero. */
static uint64_t operand_of(const Wave *wave, uint64_t lane, unsigned index)
{
    return wave->active >> lane & 1 ? wave->operands[lane][index] : 0;
}

static void ballot(const Wave *wave, const void *instruction)
{
    (void)instruction;
    uint64_t votes = 0;
    FOR_LANES (lane, wave->active)
        votes |= wave->operands[lane][1] << lane;
    give_to_all(wave, votes);
}

static void compare(const Wave *wave, const void *instruction)
{
    (void)instruction;
    const uint64_t predicate = amd_scalars(wave)[3];
    if (predicate != LLVMIntEQ && predicate != LLVMIntNE)
        machine_give_up("a wave-wide comparison is modelled only for equality");
    uint64_t votes = 0;
    FOR_LANES (lane, wave->active)
        votes |= (uint64_t)((wave->operands[lane][1] == wave->operands[lane][2]) == (predicate == LLVMIntEQ)) << lane;
    give_to_all(wave, votes);
}

static void read_first_lane(const Wave *wave, const void *instruction)
{
    (void)instruction;
    give_to_all(wave, amd_scalars(wave)[1]);
}

static void read_lane(const Wave *wave, const void *instruction)
{
    (void)instruction;
    give_to_all(wave, operand_of(wave, amd_scalars(wave)[2] % wave_lanes, 1));
}

static void pull(const Wave *wave, const void *instruction)
{
    (void)instruction;
    FOR_LANES (lane, wave->active)
        wave->operands[lane][0] = operand_of(wave, wave->operands[lane][1] / 4 % wave_lanes, 2);
}

/* Where several lanes push to one, the highest wins. */
static void push(const Wave *wave, const void *instruction)
{
    (void)instruction;
    uint64_t values[MAX_WAVE_LANES] = {0};
    FOR_LANES (lane, wave->active)
        values[wave->operands[lane][1] / 4 % wave_lanes] = wave->operands[lane][2];
    FOR_LANES (lane, wave->active)
        wave->operands[lane][0] = values[lane];
}

static uint64_t within_quad(uint64_t lane, uint64_t selectors)
{
    return lane / 4 * 4 + (selectors >> lane % 4 * 2) % 4;
}

static void swizzle(const Wave *wave, const void *instruction)
{
    (void)instruction;
    const uint64_t pattern = amd_scalars(wave)[2];
    if (pattern >= 0xC000)
        machine_give_up("ds_swizzle's rotations and FFT patterns are not modelled");
    FOR_LANES (lane, wave->active) {
        const uint64_t by_masks = (lane & 32) | (((lane & pattern) | pattern >> 5) ^ pattern >> 10) % 32;
        wave->operands[lane][0] = operand_of(wave, pattern & 0x8000 ? within_quad(lane, pattern) : by_masks, 1);
    }
}

/* The lane that a DPP control reads from, or a negative number if there is none. */
static int64_t dpp_source(int64_t lane, int64_t control)
{
    const int64_t row = lane / 16 * 16, column = lane % 16, amount = control % 16;
    if (control < 0x100)
        return (int64_t)within_quad((uint64_t)lane, (uint64_t)control);
    switch (control / 16) {
    case 0x10: /* row_shl */
        return column + amount < 16 ? lane + amount : -1;
    case 0x11: /* row_shr */
        return column >= amount ? lane - amount : -1;
    case 0x12: /* row_ror */
        return row + (column + 16 - amount) % 16;
    case 0x15: /* row_share */
        return row + amount;
    case 0x16: /* row_xmask */
        return lane ^ amount;
    }
    switch (control) {
    case 0x130: /* wave_shl */
        return lane < 63 ? lane + 1 : -1;
    case 0x134: /* wave_rol */
        return (lane + 1) % 64;
    case 0x138: /* wave_shr */
        return lane - 1;
    case 0x13C: /* wave_ror */
        return (lane + 63) % 64;
    case 0x140: /* row_mirror */
        return lane ^ 15;
    case 0x141: /* row_half_mirror */
        return lane ^ 7;
    case 0x142: /* row_bcast:15 */
        return row - 1;
    case 0x143: /* row_bcast:31 */
        return lane >= 32 ? 31 : -1;
    }
    machine_give_up("the DPP control 0x%x is not modelled", (unsigned)control);
}

static void update_by_dpp(const Wave *wave, const void *instruction)
{
    (void)instruction;
    enum { RESULT, OLD, VALUE, CONTROL, ROWS, BANKS, ZERO_IF_NONE };
    FOR_LANES (lane, wave->active) {
        uint64_t *own = wave->operands[lane];
        const int64_t source = dpp_source((int64_t)lane, (int64_t)own[CONTROL]);
        const bool is_enabled = own[ROWS] >> lane / 16 & own[BANKS] >> lane / 4 % 4 & 1;
        if (is_enabled && source >= 0 && wave->active >> source & 1)
            own[RESULT] = wave->operands[source][VALUE];
        else
            own[RESULT] = is_enabled && own[ZERO_IF_NONE] ? 0 : own[OLD];
    }
}

static void order_wave(const Wave *wave, const void *instruction)
{
    (void)instruction;
    threads_order_lanes(wave->first_thread, wave->active);
}

#define ROW(name, action) {name, NULL, action, 0, 0}

static const AmdInstruction rows[] = {
    ROW("ballot.", ballot),
    ROW("icmp.", compare),
    ROW("readfirstlane.", read_first_lane),
    ROW("readlane.", read_lane),
    ROW("ds.bpermute", pull),
    ROW("ds.permute", push),
    ROW("ds.swizzle", swizzle),
    ROW("update.dpp.", update_by_dpp),
    {"wave.barrier", NULL, order_wave, 0, AMD_PARTIAL_SYNC},
};

const AmdInstructions amd_wave_instructions = {rows, COUNT_OF(rows)};
