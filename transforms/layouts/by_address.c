#include "transforms/layouts/by_address.h"

#include "transforms/cost/cost.h"
#include "transforms/cost/stages.h"
#include "transforms/plan/editable.h"

static bool statics_are_whole_lines(const Kernel *kernel)
{
    VEC_FOR (variable, kernel->variables)
        if (variable->storage == STORAGE_SHARED && variable->type->size % LINE_BYTES)
            return false;
    return kernel->library_shared_bytes % LINE_BYTES == 0;
}

/* The kernel tests dynamic memory for itself. This only says whether the launches in view would pass. */
static bool is_whole_lines(const Plan *plan, const Variable *object)
{
    const Kernel *kernel = plan->subject->kernel;
    const int64_t passed = plan->instance->launches.dynamic_bytes;
    if (object->storage == STORAGE_DYNAMIC_SHARED)
        return statics_are_whole_lines(kernel) && (passed < 0 || passed % LINE_BYTES == 0);
    return object->type->size % LINE_BYTES == 0 && span_editable(object->declaration_span) &&
           (statics_are_whole_lines(kernel) || cost_allows_growth(plan, LINE_BYTES));
}

const Reason *address_swizzle_obstacle(const Plan *plan, const ArrayUse *use)
{
    if (!is_whole_lines(plan, use->array))
        return refusal(plan->arena, REASON_NO_GAIN, NULL, NULL,
                       "'%s' keeps its layout: it cannot be made whole lines of %d bytes", use->array->name,
                       LINE_BYTES);
    VEC_FOR (site, use->sites) {
        const Stmt *call = uneditable_call(plan, site.stmt);
        if (call)
            return refusal(plan->arena, REASON_NOT_EDITABLE, call, "called here",
                           "'%s' keeps its layout: '%s' cannot be changed for this call", use->array->name,
                           call->callee.function->name);
    }
    return NULL;
}

void address_swizzles_constrain(Plan *plan)
{
    for (Site *site = plan->sites.items; site != plan->sites.items + plan->sites.count; site++) {
        const Layout *layout = plan_layout_of(plan, site->copy->tile);
        const Rejection rejection = site->copy->is_write_back ? REJECT_ASYNC : REJECT_TENSOR;
        if (layout && layout->address_bits && plan->constraints.allows_tensors && !site->rejections[rejection])
            site->rejections[rejection] =
                refusal(plan->arena, REASON_NOT_A_TILE, NULL, NULL,
                        "not on the tensor rung: the addresses of '%s' are swizzled", layout->use->array->name);
    }
}

/* ---- The finished plan ---- */

static bool is_loaded_from(const Term *term, const Variable *object)
{
    if (!term)
        return false;
    if (term->kind == TERM_LOAD)
        VEC_FOR (root, term->a->roots)
            if (same_shared_object(root, object))
                return true;
    return is_loaded_from(term->a, object) || is_loaded_from(term->b, object) || is_loaded_from(term->c, object);
}

/* A tile's source and guard are printed anew, with any loads that they make, such as the index of a gather. */
static bool is_printed_in_tile(const Plan *plan, const Variable *object)
{
    VEC_FOR (group, plan->decided.groups) {
        VEC_FOR (tile, group.tiles) {
            VEC_FOR (condition, tile.guard)
                if (is_loaded_from(condition, object))
                    return true;
            if (is_loaded_from(tile.source, object) || is_loaded_from(tile.first, object) ||
                is_loaded_from(tile.fill, object) || is_loaded_from(tile.length, object))
                return true;
        }
    }
    return false;
}

/* A prefetch repeats some calls of its loop as they are written, without the suffix of an edited helper. */
static bool may_be_repeated(const Pipeline *pipeline, const Stmt *stmt, bool repeats_slice)
{
    const Stmt *loop = pipeline->match.loop;
    return stmt->call != loop->call && stmt_contains(loop, stmt) &&
           (!stmt_contains(loop->body, stmt) ||
            (repeats_slice && VEC_HAS(pipeline->match.slice.statements, child_holding(loop->body, stmt))));
}

/* An element copy quotes its operands as they are written, or prints them from their values. */
static bool is_printed_anew(const Plan *plan, const Stmt *call)
{
    VEC_FOR (site, plan->sites)
        if (site.rung != RUNG_NONE && stmt_contains(stmt_source(site.copy->store), call))
            return true;
    for (const Stmt *stmt = call; stmt; stmt = stmt->parent)
        if (plan_drops(plan, stmt) || plan_replaces(plan, stmt))
            return true;
    return false;
}

bool layout_can_edit(const Plan *plan, const Stmt *stmt, bool is_read)
{
    VEC_FOR (pipeline, plan->decided.pipelines)
        if (may_be_repeated(pipeline, stmt, false))
            return false;
    VEC_FOR (prefetch, plan->decided.register_prefetches)
        if (is_read && may_be_repeated(&prefetch->pipeline, stmt, true))
            return false;
    for (const Stmt *call = stmt->call; call; call = call->call)
        if (is_printed_anew(plan, call))
            return false;
    return true;
}

static bool site_is_edited(const Plan *plan, const AddressSite *site)
{
    const Site *copy = plan_site_at(plan, site->access);
    return (!copy || !copy->unit || stmt_contains(copy->unit->statement, site->stmt)) &&
           layout_can_edit(plan, site->stmt, site->access->kind == STMT_LOAD);
}

bool flat_accesses_hold(const Plan *plan, const ArrayUse *use)
{
    VEC_FOR (site, plan->sites)
        if (rung_is_async(site.rung) && is_flat_copy(use, site.copy) &&
            (site.unit || site.copy->is_bytewise || site.copy->form > COPY_INDIRECT || site.copy->read_back.holder))
            return false;
    return !use->flat_accesses.count || !is_printed_in_tile(plan, use->array);
}

bool address_swizzle_holds(const Plan *plan, const Layout *layout)
{
    const Variable *object = layout->use->array;
    VEC_FOR (site, layout->use->sites)
        if (!site_is_edited(plan, &site))
            return false;
    /* A stage that is copied whole must land where its lines have the same order. */
    const int64_t granule = address_swizzle_granule(plan, layout), passed = plan->instance->launches.dynamic_bytes;
    const int64_t stride = object->storage == STORAGE_SHARED ? object->type->size : plan->decided.in_place_stage_bytes;
    return !is_printed_in_tile(plan, object) &&
           (!plan_copies_stages(plan, object) || stride % address_swizzle_period(layout) == 0) &&
           (!granule || passed < 0 || passed * (plan->decided.dynamic_limit ? plan->decided.stages : 1) % granule == 0);
}
