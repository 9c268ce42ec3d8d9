#include "core/target/banks.h"

enum { BANK_BYTES = 4, MOST_BANKS = 64 };

/* Lanes that want one word get it in one pass. The banks after an access's first conflict as that one does. */
static int passes(const Target *target, const int32_t *offsets, int lanes)
{
    int wanted[MOST_BANKS] = {0}, most = 0;
    for (int lane = 0; lane < lanes; lane++) {
        bool is_new = offsets[lane] != IDLE_LANE;
        for (int other = 0; other < lane && is_new; other++)
            is_new = offsets[other] == IDLE_LANE || offsets[other] / BANK_BYTES != offsets[lane] / BANK_BYTES;
        if (is_new && ++wanted[offsets[lane] / BANK_BYTES % target->banks] > most)
            most++;
    }
    return most;
}

int bank_conflicts(const Target *target, const int32_t offsets[MAX_WAVE_LANES], int size)
{
    int lanes = target->wave_lanes, conflicts = 0;
    while (lanes > 1 && lanes * (size > BANK_BYTES ? size : BANK_BYTES) > target->banks * BANK_BYTES)
        lanes /= 2;
    for (int first = 0; first < MAX_WAVE_LANES; first += lanes) {
        const int needed = passes(target, offsets + first, lanes);
        conflicts += needed > 1 ? needed - 1 : 0;
    }
    return conflicts;
}
