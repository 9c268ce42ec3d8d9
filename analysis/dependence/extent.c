#include "analysis/dependence/extent.h"

#include "analysis/dependence/footprint.h"
#include "analysis/values/ranges.h"

enum { MOST_SHARED_BYTES = 256 * 1024 };

/* The largest offset that a pointer, or an integer that holds one, has from its object. False if it is not known. */
static bool highest_offset(Ranges *ranges, const Term *address, Wide *offset)
{
    address = term_strip(address);
    if (address->kind == TERM_ADDRESS)
        return true;
    if (address->kind == TERM_BINARY && address->op == OP_ADD) {
        const bool is_first = address->a->roots.count > 0;
        *offset += range_of(ranges, is_first ? address->b : address->a).high;
        return highest_offset(ranges, is_first ? address->a : address->b, offset);
    }
    if (address->kind == TERM_INDEX)
        *offset += range_of(ranges, address->b).high * address->type->element->size;
    else if (address->kind == TERM_MEMBER)
        *offset += address->value;
    else if (address->kind != TERM_CAST && address->kind != TERM_DECAY)
        return false;
    return highest_offset(ranges, address->a, offset);
}

/* -1 if it is not known. */
static int64_t end_of(Ranges *ranges, const Access *access)
{
    if (!access->address || !access->size || !access_shared_object(access))
        return -1;
    const Footprint *footprint = footprint_gather(ranges->arena, ranges->facts, ranges->shape, access);
    if (footprint)
        return footprint_end(footprint, access);
    Wide end = access->size;
    return highest_offset(ranges, access->address, &end) && end <= MOST_SHARED_BYTES ? (int64_t)end : -1;
}

static bool touches_dynamic(const Access *access)
{
    VEC_FOR (root, access->roots)
        if (root->storage == STORAGE_DYNAMIC_SHARED)
            return true;
    return false;
}

Extent dynamic_extent(Arena *arena, const Facts *facts, Shape shape, const Stmt *stmt)
{
    while (stmt_loop(stmt))
        stmt = stmt_loop(stmt);
    Extent extent = {.is_complete = true};
    Ranges ranges = {.facts = facts, .shape = shape, .arena = arena, .is_within_loops = true};
    for (unsigned id = 0; id <= stmt->last_id; id++) {
        VEC_FOR (access, facts_of(facts, facts->kernel->statements.items[id])->accesses) {
            if (!touches_dynamic(access))
                continue;
            const int64_t end = end_of(&ranges, access);
            extent.bytes = end > extent.bytes ? end : extent.bytes;
            extent.is_complete &= end >= 0;
            extent.constants |= access_constants(facts, access);
        }
    }
    return extent;
}
