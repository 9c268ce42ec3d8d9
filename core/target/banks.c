#include "core/target/banks.h"

enum { BANK_BYTES = 4, MOST_BANKS = 64 };

/* Lanes that want one word get it in one pass. The banks after an access's first conflict as that one does. */
static int passes(const Target *target, const int32_t *offsets, int lanes)
{
    /* For each bank, a list of the lanes that want different words of it, numbered from 1. */
    uint8_t latest[MOST_BANKS] = {0}, earlier[MAX_WAVE_LANES + 1];
    int most = 0;
    for (int lane = 0; lane < lanes; lane++) {
        if (offsets[lane] == IDLE_LANE)
            continue;
        const int32_t word = offsets[lane] / BANK_BYTES, bank = word & (target->banks - 1);
        int other = latest[bank], words = 1;
        for (; other && offsets[other - 1] / BANK_BYTES != word; other = earlier[other])
            words++;
        if (other)
            continue;
        earlier[lane + 1] = latest[bank];
        latest[bank] = (uint8_t)(lane + 1);
        most = words > most ? words : most;
    }
    return most;
}

BankUse bank_use(const Target *target, const int32_t offsets[MAX_WAVE_LANES], int size)
{
    BankUse use = {0};
    int lanes = target->wave_lanes;
    while (lanes > 1 && lanes * (size > BANK_BYTES ? size : BANK_BYTES) > target->banks * BANK_BYTES)
        lanes /= 2;
    for (int first = 0; first < MAX_WAVE_LANES; first += lanes) {
        const int needed = passes(target, offsets + first, lanes);
        use.groups += needed > 0;
        use.conflicts += needed > 1 ? needed - 1 : 0;
        use.ways = needed > use.ways ? needed : use.ways;
    }
    return use;
}
