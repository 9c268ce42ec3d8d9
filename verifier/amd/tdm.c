/* gfx1250's Tensor Data Mover. A descriptor is four groups of bits, and sizes and strides are in elements.
 *
 * A tensor's extents are what remains from the tile's first element. Beyond them a load writes zeros and a store writes
 * nothing. Shared memory is filled densely, apart from a pad that a load skips after every interval. */
#include "verifier/amd/amd.h"

#include "verifier/machine/faults.h"
#include "verifier/machine/sites.h"
#include "verifier/machine/wave_copies.h"

#include <string.h>

enum { MAX_RANK = 5, DWORD = 4 };
/* Where each group begins among the descriptor's bits. */
enum { GROUP_0 = 0, GROUP_1 = 128, GROUP_2 = 384, GROUP_3 = 512, DESCRIPTOR_WORDS = 10 };
/* An instruction's variant is its number of descriptor words, plus STORES. */
enum { STORES = 16 };

typedef struct {
    uint64_t shared, global, element_bytes;
    unsigned rank;
    uint64_t tile[MAX_RANK], extents[MAX_RANK], strides[MAX_RANK];
    uint64_t pad_interval, pad_bytes; /* zero for none */
} Tile;

static uint64_t field(const uint64_t *words, unsigned first, unsigned width)
{
    uint64_t bits = words[first / 64] >> first % 64;
    if (first % 64 + width > 64)
        bits |= words[first / 64 + 1] << (64 - first % 64);
    return bits & ((UINT64_C(1) << width) - 1);
}

static Tile read_tile(const uint64_t *words)
{
    static const unsigned tile_at[] = {GROUP_1 + 112, GROUP_1 + 128, GROUP_1 + 144, GROUP_2 + 112, GROUP_3 + 80};
    static const unsigned extent_at[] = {GROUP_1 + 48, GROUP_1 + 80, GROUP_2, GROUP_2 + 32, GROUP_3 + 48};
    static const unsigned stride_at[] = {0, GROUP_1 + 160, GROUP_1 + 208, GROUP_2 + 64, GROUP_3};
    Tile tile = {
        .shared = field(words, GROUP_0 + 32, 32),
        .global = field(words, GROUP_0 + 64, 57),
        .element_bytes = UINT64_C(1) << field(words, GROUP_1 + 16, 2),
        .rank = 1,
    };
    for (unsigned i = 0; i < MAX_RANK; i++) {
        tile.tile[i] = field(words, tile_at[i], 16);
        tile.extents[i] = field(words, extent_at[i], 32);
        tile.strides[i] = i ? field(words, stride_at[i], 48) : 1;
        tile.rank = tile.tile[i] ? i + 1 : tile.rank;
    }
    if (field(words, GROUP_1 + 20, 1)) {
        tile.pad_interval = UINT64_C(2) * DWORD << field(words, GROUP_1 + 22, 3);
        tile.pad_bytes = (field(words, GROUP_1 + 25, 7) + 1) * DWORD;
    }
    return tile;
}

/* Completes "thread (x, y, z) ...", or is NULL. */
static const char *find_misuse(const Wave *wave, size_t word_count, const uint64_t *words, const Tile *tile,
                               bool is_store)
{
    if (wave->active != wave->live)
        return "starts a tensor copy under a test that differs by lane, but the instruction ignores which lanes are on";
    FOR_LANES (lane, wave->active)
        if (memcmp(wave->operands[lane], words, word_count * sizeof *words) != 0)
            return "gives a tensor copy a descriptor that differs by lane";
    if (field(words, GROUP_0, 2) == 0)
        return NULL;
    if (field(words, GROUP_0, 30) != 1 || field(words, GROUP_0 + 121, 7) != 2 << 5 || field(words, GROUP_3 + 96, 32))
        return "gives a tensor descriptor a wrong count, type or reserved bit";
    for (unsigned i = 0; i + 1 < tile->rank; i++)
        if (!tile->tile[i])
            return "leaves a dimension of the tile unused below one that is used";
    if (tile->pad_bytes && is_store)
        return "pads a tensor store, which only a load can do";
    if (tile->pad_bytes && tile->tile[0] * tile->element_bytes % DWORD)
        return "pads a tile whose rows are not a multiple of 4 bytes";
    if (tile->pad_bytes && (tile->pad_bytes == DWORD) != (tile->pad_interval == 2 * DWORD))
        return "encodes only one of the pad's interval and amount as zero, which may be undefined";
    return NULL;
}

static void refuse_other_modes(const uint64_t *words)
{
    if (field(words, GROUP_0 + 31, 1) || field(words, GROUP_1, 16) || field(words, GROUP_1 + 18, 2))
        machine_give_up("a tensor copy that gathers, multicasts, iterates or signals a barrier is not modelled");
}

/* Finds where the tensor's row begins. False if it lies outside the tensor. */
static bool locate_row(const Tile *tile, uint64_t row, uint64_t *address)
{
    *address = tile->global;
    for (unsigned i = 1; i < tile->rank; row /= tile->tile[i++]) {
        if (row % tile->tile[i] >= tile->extents[i])
            return false;
        *address += row % tile->tile[i] * tile->strides[i] * tile->element_bytes;
    }
    return true;
}

/* Returns whether all of the row is inside the tensor. */
static bool move_row(const WaveCopy *copy, const Tile *tile, uint64_t row)
{
    const uint64_t width = tile->tile[0] * tile->element_bytes, extent = tile->extents[0] * tile->element_bytes;
    uint64_t global;
    const uint64_t inside = !locate_row(tile, row, &global) ? 0 : extent < width ? extent : width;
    for (uint64_t at = 0, size; at < width; at += size) {
        const uint64_t dense = row * width + at;
        uint64_t shared = tile->shared + dense;
        size = (at < inside ? inside : width) - at;
        if (tile->pad_interval) {
            const uint64_t until_pad = tile->pad_interval - dense % tile->pad_interval;
            shared += dense / tile->pad_interval * tile->pad_bytes;
            size = until_pad < size ? until_pad : size;
        }
        if (at < inside)
            wave_copy_move(copy, shared, global + at, size, tile->element_bytes);
        else if (!copy->is_store)
            wave_copy_zero(copy, shared, size, tile->element_bytes);
    }
    return inside == width;
}

static void copy_tile(const Wave *wave, const void *instruction)
{
    static const char *const forms[][MAX_RANK] = {
        {"tensor_load_1d", "tensor_load_2d", "tensor_load_3d", "tensor_load_4d", "tensor_load_5d"},
        {"tensor_store_1d", "tensor_store_2d", "tensor_store_3d", "tensor_store_4d", "tensor_store_5d"},
    };
    const int variant = ((const AmdInstruction *)instruction)->variant;
    const bool is_store = variant & STORES;
    const size_t word_count = (size_t)variant % STORES;
    uint64_t words[DESCRIPTOR_WORDS] = {0};
    memcpy(words, amd_scalars(wave), word_count * sizeof *words);
    const Tile tile = read_tile(words);
    const WaveCopy copy = wave_copy_issue(wave, QUEUE_TENSOR_COPIES, is_store);
    refuse_other_modes(words);
    const char *misuse = find_misuse(wave, word_count, words, &tile, is_store);
    if (misuse)
        fault_report(FAULT_BAD_COPY, wave->site, NULL, "%s", misuse);
    if (field(words, GROUP_0, 2) == 0)
        return;

    uint64_t rows = 1;
    for (unsigned i = 1; i < tile.rank; i++)
        rows *= tile.tile[i];
    if (rows > MAX_SHARED_OBJECT_BYTES) {
        fault_report(FAULT_BAD_COPY, wave->site, NULL, "copies a tile that is larger than shared memory");
        return;
    }
    bool is_whole = true;
    for (uint64_t row = 0; row < rows; row++)
        is_whole &= move_row(&copy, &tile, row);
    CodeSite *site = code_site(wave->site);
    site->bulk_form = forms[is_store][tile.rank - 1];
    site->copies++;
    site->zero_filled += !is_store && !is_whole;
}

static void wait_for_tiles(const Wave *wave, const void *instruction)
{
    (void)instruction;
    wave_copies_wait(wave, QUEUE_TENSOR_COPIES, amd_scalars(wave)[0]);
}

static const AmdInstruction rows[] = {
    {"tensor.load.to.lds", NULL, copy_tile, DESCRIPTOR_WORDS, AMD_COPIES},
    {"tensor.load.to.lds.d2", NULL, copy_tile, GROUP_2 / 64, AMD_COPIES},
    {"tensor.store.from.lds", NULL, copy_tile, DESCRIPTOR_WORDS | STORES, AMD_COPIES},
    {"tensor.store.from.lds.d2", NULL, copy_tile, GROUP_2 / 64 | STORES, AMD_COPIES},
    {"s.wait.tensorcnt", NULL, wait_for_tiles, 0, 0},
};

const AmdInstructions amd_tensor_instructions = {rows, COUNT_OF(rows)};
