#include "transforms/cost/stages.h"

#include "analysis/values/addresses.h"
#include "analysis/values/scope.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"

int64_t layout_growth(const Layout *layout)
{
    return layout->pad ? layout->use->array->type->size / layout->row * layout->pad : 0;
}

int64_t address_swizzle_period(const Layout *layout)
{
    return (int64_t)1 << (layout->first_bit + layout->address_bits);
}

int64_t address_swizzle_granule(const Plan *plan, const Layout *layout)
{
    const Variable *object = layout->use->array;
    if (object->storage != STORAGE_DYNAMIC_SHARED)
        return 0;
    /* The stages then divide whatever the launch passes. */
    return plan->decided.dynamic_limit && plan_copies_stages(plan, object)
               ? plan->decided.stages * address_swizzle_period(layout)
               : LINE_BYTES;
}

int64_t stage_bytes(const Plan *plan, const Variable *variable)
{
    const Layout *layout = plan_layout_of(plan, variable);
    return variable->type->size + (layout ? layout_growth(layout) : 0);
}

int64_t needed_alignment(const Plan *plan, const Variable *variable)
{
    const int64_t relied_on = address_use(plan->subject->facts, variable).alignment;
    int64_t needed = variable->alignment > relied_on ? variable->alignment : relied_on;
    VEC_FOR (stmt, plan->subject->kernel->statements)
        VEC_FOR (access, facts_of(plan->subject->facts, stmt)->accesses)
            if (access_may_touch(access, variable) && stmt_access(stmt)->alignment > needed)
                needed = stmt->access.alignment;
    VEC_FOR (site, plan->sites)
        if (site.unit && site.copy->tile == variable && needed < site_tile(&site)->alignment)
            needed = site_tile(&site)->alignment;
    const Layout *layout = plan_layout_of(plan, variable);
    if (layout && layout->address_bits && needed < LINE_BYTES)
        needed = LINE_BYTES;
    VEC_FOR (moved, plan->decided.tma_copies) {
        const int64_t period = tensor_swizzle_period(moved.tile), own = period ? period : TENSOR_ALIGNMENT;
        if (!moved.is_bulk && moved.tile->copy->tile == variable && needed < own)
            needed = own;
    }
    return needed;
}

int64_t spilled_offset(const Plan *plan, const Variable *tile)
{
    int64_t offset = 0;
    VEC_FOR (pipeline, plan->decided.pipelines) {
        VEC_FOR (earlier, pipeline->ring.tiles) {
            if (earlier == tile)
                return offset;
            offset += (stage_bytes(plan, earlier) + TENSOR_ALIGNMENT - 1) / TENSOR_ALIGNMENT * TENSOR_ALIGNMENT;
        }
    }
    return offset;
}

int64_t declaration_alignment(const Plan *plan, Span declaration, int64_t least)
{
    int64_t needed = 0;
    VEC_FOR (variable, plan->subject->kernel->variables) {
        if (variable->storage != STORAGE_SHARED || !span_same(variable->declaration_span, declaration))
            continue;
        const int64_t own = needed_alignment(plan, variable) > least ? needed_alignment(plan, variable) : least;
        needed = own > variable->alignment && own > needed ? own : needed;
    }
    return needed && needed < CHUNK_BYTES ? CHUNK_BYTES : needed;
}

/* ---- Sizes for any constants ---- */

static const Term *number(const Plan *plan, int64_t value)
{
    return term_integer(plan->subject->facts->pool, &type_int, value);
}

static const Type *element_of(const Variable *array)
{
    const Type *type = array->type;
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type;
}

/* True for `T a[...]`, and not for `Traits<T>::type a[...]`. */
static bool is_declared_as(const Variable *array, const char *type)
{
    const Span span = array->declaration_span;
    SPAN_TOKENS (i, span) {
        if (source_token_in(span.file, i, "< ["))
            break;
        if (source_token_names(span.file, i, type))
            return span_editable(span) && source_token_is_word(span.file, i + 1);
    }
    return false;
}

static const Term *element_size(const Plan *plan, const Variable *array)
{
    const Kernel *kernel = plan->subject->kernel;
    const Type *element = element_of(array);
    const ConstantSet types = type_constants(kernel, array->constants);
    ConstantSet others = array->constants;
    VEC_FOR (extent, array->extents)
        others &= ~facts_of(plan->subject->facts, extent)->value->constants;
    const Constant *named = types ? &kernel->constants.items[__builtin_ctzll(types)] : NULL;
    if (named ? types & (types - 1) || named->type != element || !is_declared_as(array, named->name) : others)
        return NULL;
    if (!named && !type_is_builtin(element))
        return number(plan, element->size);
    const Term size = {.kind = TERM_LITERAL,
                       .type = &type_int,
                       .text = string_format(plan->arena, "sizeof(%s)", named ? named->name : element->spelling)};
    return !named || constant_is_visible(plan->subject->unit, named, kernel->function)
               ? term_new(plan->subject->facts->pool, size)
               : NULL;
}

/* a * b * c, with no parentheses */
static const Term *times(const Plan *plan, const Term *size, const Term *factor)
{
    return factor->kind == TERM_BINARY && factor->op == OP_MUL
               ? times(plan, times(plan, size, factor->a), factor->b)
               : term_binary(plan->subject->facts->pool, OP_MUL, size, factor);
}

/* NULL if the top of the kernel cannot name it. */
static const Term *symbolic_size(const Plan *plan, const Variable *variable)
{
    if (!(variable->constants & ~plan->assumed.constants & ~late_constants(plan->subject->kernel)))
        return number(plan, stage_bytes(plan, variable));
    const bool has_extents = variable->extents.count || variable->type->kind != TYPE_ARRAY;
    const Term *size = variable->call || !has_extents ? NULL : element_size(plan, variable);
    Scope top = scope_at(plan->subject, NULL);
    top.is_constant = true;
    VEC_FOR (extent, variable->extents) {
        const Term *value = facts_of(plan->subject->facts, extent)->value;
        while (value->kind == TERM_CAST && value->is_implicit)
            value = value->a;
        value = size ? name_at(&top, value) : NULL;
        size = value ? times(plan, size, value) : NULL;
    }
    return size;
}

/* False if some size cannot be named. */
static bool describe_sizes(const Plan *plan, StageFit *fit)
{
    enum { PADDING = 16 }; /* as in static_shared_bytes */
    const Kernel *kernel = plan->subject->kernel;
    TermPool *pool = plan->subject->facts->pool;
    const int64_t dynamic = plan->instance->launches.dynamic_bytes;
    int64_t fixed = kernel->library_shared_bytes + (dynamic > 0 ? dynamic : 0);
    *fit = (StageFit){.alignment = 1};
    VEC_FOR (variable, kernel->variables) {
        if (variable->storage != STORAGE_SHARED)
            continue;
        const Term *size = symbolic_size(plan, variable);
        if (!size)
            return false;
        const int64_t alignment = needed_alignment(plan, variable);
        if (plan_pipeline_of(plan, variable)) {
            VEC_PUSH(plan->arena, fit->sizes, size);
            fit->alignment =
                alignment > element_of(variable)->alignment && alignment > fit->alignment ? alignment : fit->alignment;
        } else if (size->kind == TERM_INTEGER) {
            fixed += (size->value + PADDING - 1) / PADDING * PADDING;
        } else {
            fixed += PADDING;
            fit->other_bytes = fit->other_bytes ? term_binary(pool, OP_ADD, fit->other_bytes, size) : size;
        }
        fixed += alignment > PADDING ? alignment : 0;
    }
    if (fixed)
        fit->other_bytes =
            fit->other_bytes ? term_binary(pool, OP_ADD, fit->other_bytes, number(plan, fixed)) : number(plan, fixed);
    return true;
}

PassResult stages_fit(Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    Decisions *decided = &plan->decided;
    if (!decided->pipelines.count)
        return PASS_DONE;
    VEC_FOR (stmt, kernel->statements)
        if (stmt->opaque && stmt->opaque->may_add_shared && is_testable_branch(stmt->parent))
            plan->assumed.constants |= stmt->parent->condition->constants;
    ConstantSet deciding = 0;
    static_shared_bytes(kernel, &deciding);
    deciding &= ~late_constants(kernel);
    /* A helper, or a launch, cannot name what the kernel can. */
    bool is_in_kernel = !plan_stages_by_entry(plan);
    VEC_FOR (pipeline, decided->pipelines)
        is_in_kernel &= !pipeline->ring.loop->call;
    if (deciding & ~plan->assumed.constants && is_in_kernel && describe_sizes(plan, &decided->fit))
        return PASS_DONE;
    plan->assumed.constants |= deciding;
    decided->fit = (StageFit){0};
    if (decided->passes_static_limit)
        describe_sizes(plan, &decided->fit);
    return PASS_DONE;
}
