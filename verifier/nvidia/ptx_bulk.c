/* PTX bulk and tensor copies, their groups, and proxy fences (9.7.9.25, 5.5). Clusters are not modelled, so
 * .shared::cluster means the block's own shared memory. */
#include "verifier/nvidia/ptx.h"

#include "verifier/machine/bulk.h"
#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/fiber.h"
#include "verifier/machine/sites.h"
#include "verifier/nvidia/tensor_map.h"

#include <inttypes.h>
#include <string.h>

/* A copy's variant is its rank, plus STORES if it goes to global memory. */
enum { STORES = 8, BOX_ALIGNMENT = 128, SWIZZLE_LINE_BYTES = 128 };

static BulkCopy describe_copy(const PtxInstruction *instruction, const PtxFrame *frame, uint64_t size)
{
    static const char *const forms[][1 + TENSOR_MAX_RANK] = {
        {"bulk_load", "tensor_load_1d", "tensor_load_2d", "tensor_load_3d", "tensor_load_4d", "tensor_load_5d"},
        {"bulk_store", "tensor_store_1d", "tensor_store_2d", "tensor_store_3d", "tensor_store_4d", "tensor_store_5d"},
    };
    const bool is_store = instruction->opcode->variant & STORES;
    const unsigned rank = (unsigned)instruction->opcode->variant % STORES;
    return (BulkCopy){
        .is_store = is_store,
        .shared = ptx_address(instruction, frame, is_store),
        .size = size,
        .alignment = rank ? BOX_ALIGNMENT : BULK_UNIT_BYTES,
        .mbarrier = is_store ? 0 : ptx_address(instruction, frame, rank ? 2 : 3),
        .form = forms[is_store][rank],
        .site = frame->site,
    };
}

static void move(const BulkCopy *copy, uint64_t shared, uint64_t global, uint64_t size)
{
    memcpy(address_to_pointer(copy->is_store ? global : shared), address_to_pointer(copy->is_store ? shared : global),
           size);
}

static void run_bulk_copy(const PtxInstruction *instruction, PtxFrame *frame)
{
    const BulkCopy copy = describe_copy(instruction, frame, (uint32_t)ptx_read(instruction, frame, 2));
    const uint64_t global = ptx_address(instruction, frame, !copy.is_store);
    if (copy.size % BULK_UNIT_BYTES)
        fault_report(FAULT_MISALIGNED, copy.site, NULL, "copies %" PRIu64 " bytes, which is not a multiple of %d",
                     copy.size, BULK_UNIT_BYTES);
    if (bulk_issue(&copy) && bulk_claim_global(&copy, global, copy.size))
        move(&copy, copy.shared, global, copy.size);
}

/* ---- Tensor copies ---- */

typedef struct {
    BulkCopy copy;
    TensorMap map;
    int64_t corner[TENSOR_MAX_RANK];
} BoxCopy;

static bool read_map(uint64_t address, unsigned rank, SiteId site, TensorMap *map)
{
    const DeviceObject *holder = space_find(address);
    if (fiber_stacks_hold(address) || (holder && holder->kind == OBJECT_SHARED)) {
        fault_report(FAULT_BAD_COPY, site, NULL,
                     "uses a tensor map that is not in a __grid_constant__ parameter, or in constant or global memory");
        return false;
    }
    if (!checked_object(address, TENSOR_MAP_BYTES, TENSOR_MAP_ALIGNMENT, site, "reads as a tensor map"))
        return false;
    memcpy(map, address_to_pointer(address), sizeof *map);
    if (map->mark != TENSOR_MAP_MARK)
        fault_report(FAULT_BAD_COPY, site, NULL, "uses a tensor map that was never encoded");
    else if (map->rank != rank)
        fault_report(FAULT_BAD_COPY, site, NULL, "uses a tensor map of rank %u in a copy of rank %u", map->rank, rank);
    return map->mark == TENSOR_MAP_MARK && map->rank == rank;
}

static void check_corner(const BoxCopy *box)
{
    const int64_t offset = box->corner[0] * (int64_t)box->map.strides[0];
    if (offset % BULK_UNIT_BYTES)
        fault_report(FAULT_MISALIGNED, box->copy.site, NULL,
                     "starts a box at byte %" PRId64 " of a row, which is not a multiple of %d", offset,
                     BULK_UNIT_BYTES);
    for (unsigned i = 0; box->copy.is_store && i < box->map.rank; i++)
        if (box->corner[i] < 0)
            fault_report(FAULT_BAD_COPY, box->copy.site, NULL, "stores a box at the negative coordinate %" PRId64,
                         box->corner[i]);
}

/* Finds where the tensor's row that holds this row of the box begins. False if it lies outside the tensor. */
static bool locate_row(const BoxCopy *box, uint64_t row, uint64_t *address)
{
    const TensorMap *map = &box->map;
    *address = map->base;
    for (unsigned i = 1; i < map->rank; row /= map->box[i++]) {
        const uint64_t index = (uint64_t)box->corner[i] + row % map->box[i] * map->steps[i];
        if (index >= map->extents[i])
            return false;
        *address += index * map->strides[i];
    }
    return true;
}

/* Where the hardware puts the 16-byte unit that would lie at this address without a swizzle (5.5.7). */
static uint64_t swizzled(const TensorMap *map, uint64_t address)
{
    const unsigned units = map->swizzle_bytes / BULK_UNIT_BYTES;
    return units ? address ^ address / SWIZZLE_LINE_BYTES % units * BULK_UNIT_BYTES : address;
}

/* Moves the part of a row that is inside the tensor, and returns its length. */
static uint64_t move_row(const BoxCopy *box, uint64_t row)
{
    const TensorMap *map = &box->map;
    const int64_t element = (int64_t)map->strides[0], width = map->box[0] * element;
    const int64_t start = box->corner[0] * element, extent = (int64_t)map->extents[0] * element;
    const int64_t whole_units = (extent + BULK_UNIT_BYTES - 1) / BULK_UNIT_BYTES * BULK_UNIT_BYTES;
    const int64_t limit = box->copy.is_store ? whole_units : extent;
    const int64_t low = start > 0 ? start : 0, high = start + width < limit ? start + width : limit;
    uint64_t global;
    if (low >= high || !locate_row(box, row, &global))
        return 0;
    if (high > extent)
        fault_report(FAULT_BAD_COPY, box->copy.site, NULL,
                     "overwrites %" PRId64 " bytes past the end of a row, since a store clips only at multiples of %d",
                     high - extent, BULK_UNIT_BYTES);
    if (!bulk_claim_global(&box->copy, global + (uint64_t)low, (uint64_t)(high - low)))
        return 0;
    const uint64_t shared = box->copy.shared + row * (uint64_t)width;
    for (int64_t at = low; at < high; at += BULK_UNIT_BYTES)
        move(&box->copy, swizzled(map, shared + (uint64_t)(at - start)), global + (uint64_t)at,
             (uint64_t)(high - at < BULK_UNIT_BYTES ? high - at : BULK_UNIT_BYTES));
    return (uint64_t)(high - low);
}

static void run_tensor_copy(const PtxInstruction *instruction, PtxFrame *frame)
{
    const unsigned rank = (unsigned)instruction->opcode->variant % STORES;
    const PtxOperand *tensor = &instruction->operands[instruction->opcode->variant & STORES ? 0 : 1];
    if (tensor->count != 1 + rank)
        machine_give_up("a tensor copy of rank %u has %u coordinates", rank, tensor->count - 1);
    BoxCopy box = {0};
    if (!read_map(ptx_read_value(tensor->values, frame), rank, frame->site, &box.map))
        threads_abort();
    uint64_t rows = 1;
    for (unsigned i = 0; i < rank; i++) {
        box.corner[i] = (int32_t)ptx_read_value(&tensor->values[1 + i], frame);
        rows *= i ? box.map.box[i] : 1;
    }
    box.copy = describe_copy(instruction, frame, rows * box.map.box[0] * box.map.strides[0]);
    check_corner(&box);
    if (!bulk_issue(&box.copy))
        return;
    if (!box.copy.is_store)
        memset(address_to_pointer(box.copy.shared), 0, box.copy.size);
    uint64_t moved = 0;
    for (uint64_t row = 0; row < rows; row++)
        moved += move_row(&box, row);
    code_site(frame->site)->zero_filled += !box.copy.is_store && moved < box.copy.size;
}

/* ---- Groups and fences ---- */

static void run_commit(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)instruction, (void)frame;
    bulk_commit();
}

static void run_wait(const PtxInstruction *instruction, PtxFrame *frame)
{
    bulk_wait(ptx_read(instruction, frame, 0), instruction->opcode->variant);
}

enum { FENCES_NOTHING = 0, FENCES_SHARED = 1 << PROXY_SHARED, FENCES_GLOBAL = 1 << PROXY_GLOBAL };

static void run_proxy_fence(const PtxInstruction *instruction, PtxFrame *frame)
{
    (void)frame;
    if (instruction->opcode->variant & FENCES_SHARED)
        order_proxy_fence(PROXY_SHARED);
    if (instruction->opcode->variant & FENCES_GLOBAL)
        order_proxy_fence(PROXY_GLOBAL);
}

/* A fence may cover some of a tile's readers and not others, so every reader must be remembered. */
enum { COPY_TRAITS = PTX_ASYNC_COPY | PTX_PARTIAL_SYNC, ORDERS = PTX_RELAXED | PTX_RELEASE };

#define LOAD_AND_STORE(name, handler, rank)                                                                            \
    {name ".global.mbarrier::complete_tx::bytes", handler, rank, PTX_CACHE_POLICY, COPY_TRAITS},                       \
    {                                                                                                                  \
        name ".global.bulk_group", handler, (rank) | STORES, PTX_CACHE_POLICY, COPY_TRAITS                             \
    }

static const PtxOpcode rows[] = {
    LOAD_AND_STORE("cp.async.bulk", run_bulk_copy, 0),
    LOAD_AND_STORE("cp.async.bulk.tensor.1d", run_tensor_copy, 1),
    LOAD_AND_STORE("cp.async.bulk.tensor.2d", run_tensor_copy, 2),
    LOAD_AND_STORE("cp.async.bulk.tensor.3d", run_tensor_copy, 3),
    LOAD_AND_STORE("cp.async.bulk.tensor.4d", run_tensor_copy, 4),
    LOAD_AND_STORE("cp.async.bulk.tensor.5d", run_tensor_copy, 5),
    {"cp.async.bulk.commit_group", run_commit, 0, 0, 0},
    {"cp.async.bulk.wait_group", run_wait, false, 0, 0},
    {"cp.async.bulk.wait_group.read", run_wait, true, 0, 0},
    {"fence.proxy.async", run_proxy_fence, FENCES_SHARED | FENCES_GLOBAL, 0, 0},
    {"fence.proxy.async.shared::cta", run_proxy_fence, FENCES_SHARED, 0, 0},
    {"fence.proxy.async.shared::cluster", run_proxy_fence, FENCES_SHARED, 0, 0},
    {"fence.proxy.async.global", run_proxy_fence, FENCES_GLOBAL, 0, 0},
    /* These matter only to other blocks, to maps that a kernel writes, and to speed. */
    {"fence.mbarrier_init.cluster", run_proxy_fence, FENCES_NOTHING, ORDERS, 0},
    {"fence.proxy.tensormap::generic", run_proxy_fence, FENCES_NOTHING, ORDERS, 0},
    {"prefetch.tensormap", run_proxy_fence, FENCES_NOTHING, 0, 0},
};

const PtxOpcodes ptx_bulk_opcodes = {rows, COUNT_OF(rows)};
