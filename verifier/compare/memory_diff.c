#include "verifier/compare/memory_diff.h"

#include "core/support/text.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *name;
    json_int_t base, low, high;
} ChangedRange;

typedef VEC(ChangedRange) ChangedRanges;

/* An object is at the same address in both programs. */
static void add_range(Arena *arena, ChangedRanges *ranges, ChangedRange range)
{
    for (size_t i = 0; i < ranges->count; i++) {
        ChangedRange *known = &ranges->items[i];
        if (known->base == range.base) {
            known->low = range.low < known->low ? range.low : known->low;
            known->high = range.high > known->high ? range.high : known->high;
            return;
        }
    }
    VEC_PUSH(arena, *ranges, range);
}

/* The type is not known, so the word is shown as bits and as a float. */
static const char *describe_word(Arena *arena, Side *side, const ChangedRange *range, uint64_t address)
{
    union {
        uint32_t bits;
        float value;
    } word = {0};
    const uint64_t start = address - (address - (uint64_t)range->base) % sizeof word;
    if (side_read_memory(side, (MemoryRequest){start, sizeof word}, &word))
        return string_format(arena, "0x%08" PRIx32 " (%.9g)", word.bits, (double)word.value);
    side_read_memory(side, (MemoryRequest){address, 1}, &word);
    return string_format(arena, "0x%02" PRIx32, word.bits);
}

static const char *compare_range(Arena *arena, Side sides[SIDE_COUNT], const ChangedRange *range)
{
    static char bytes[SIDE_COUNT][MAX_REQUEST_BYTES];
    uint64_t first = 0, differing = 0;
    for (uint64_t address = (uint64_t)range->low; address < (uint64_t)range->high; address += MAX_REQUEST_BYTES) {
        const uint64_t left = (uint64_t)range->high - address;
        const MemoryRequest request = {address, left < MAX_REQUEST_BYTES ? left : MAX_REQUEST_BYTES};
        for (int side = 0; side < SIDE_COUNT; side++)
            if (!side_read_memory(&sides[side], request, bytes[side]))
                return string_format(arena, "%s is missing or smaller in the %s", range->name,
                                     side_label((SideName)side));
        if (memcmp(bytes[SIDE_ORIGINAL], bytes[SIDE_REWRITTEN], request.size) == 0)
            continue;
        for (uint64_t i = 0; i < request.size; i++)
            if (bytes[SIDE_ORIGINAL][i] != bytes[SIDE_REWRITTEN][i] && differing++ == 0)
                first = address + i;
    }
    if (!differing)
        return NULL;
    const char *before = describe_word(arena, &sides[SIDE_ORIGINAL], range, first);
    return string_format(arena,
                         "%s differs in %" PRIu64 " byte%s, first at byte %" PRIu64
                         ", where the original has %s and the rewrite %s",
                         range->name, differing, differing == 1 ? "" : "s", first - (uint64_t)range->base, before,
                         describe_word(arena, &sides[SIDE_REWRITTEN], range, first));
}

const char *memory_diff(Arena *arena, Side sides[SIDE_COUNT], json_t *const events[SIDE_COUNT], uint64_t *compared)
{
    const Side *original = &sides[SIDE_ORIGINAL], *rewritten = &sides[SIDE_REWRITTEN];
    if (original->attached_size && original->attached_size == rewritten->attached_size &&
        json_equal(json_object_get(events[SIDE_ORIGINAL], "changes"),
                   json_object_get(events[SIDE_REWRITTEN], "changes")) &&
        memcmp(original->attached, rewritten->attached, original->attached_size) == 0) {
        *compared += original->attached_size;
        return NULL;
    }
    ChangedRanges ranges = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        const json_t *changes = json_object_get(events[side], "changes");
        for (size_t i = 0; i < json_array_size(changes); i++) {
            ChangedRange range;
            if (json_unpack(json_array_get(changes, i), "{s:s, s:I, s:I, s:I}", "name", &range.name, "base",
                            &range.base, "low", &range.low, "high", &range.high) == 0)
                add_range(arena, &ranges, range);
        }
    }
    VEC_FOR (range, ranges) {
        const char *difference = compare_range(arena, sides, &range);
        if (difference)
            return difference;
        *compared += (uint64_t)(range.high - range.low);
    }
    return NULL;
}
