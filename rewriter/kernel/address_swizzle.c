#include "rewriter/kernel/address_swizzle.h"

#include "transforms/cost/stages.h"

/* One end of the call around a site. */
typedef struct {
    Span site;
    bool opens;
    const Code *code;
} Bracket;

typedef VEC(Bracket) Brackets;

const char *swizzle_name(const Emitter *e, const Variable *object)
{
    const Layout *layout = plan_layout_of(e->plan, object);
    return layout && layout->address_bits
               ? claim_once(e, &e->names->swizzles[layout->use->array->id], layout->use->array, "swizzle")
               : NULL;
}

static const Stmt *outside_lambdas(const Stmt *call)
{
    while (call && call->callee.function->is_lambda)
        call = call->call;
    return call;
}

static bool is_used_here(const Emitter *e, const Layout *layout)
{
    VEC_FOR (site, layout->use->sites)
        if (outside_lambdas(site.stmt->call) == e->call)
            return true;
    VEC_FOR (site, e->plan->sites)
        if (site.unit && plan_layout_of(e->plan, site.copy->tile) == plan_layout_of(e->plan, layout->use->array) &&
            outside_lambdas(site.unit->statement->call) == e->call)
            return true;
    return false;
}

/* Where instantiations differ, a helper may have only its own template parameters to tell them apart. */
static const Code *emit_parameter(const Emitter *e, const Layout *layout, int64_t value)
{
    ConstantSet deciding = 0;
    VEC_FOR (site, layout->use->sites)
        deciding |= site.stmt->call == e->call ? site.constants : 0;
    return code_number(e->arena, value, NUMBER_INT, deciding);
}

const Code *swizzle_declarations(Emitter *e)
{
    Codes lines = {0};
    VEC_FOR (layout, e->plan->layouts) {
        if (!layout.address_bits || !is_used_here(e, &layout))
            continue;
        const int64_t granule = address_swizzle_granule(e->plan, &layout);
        VEC_PUSH(e->arena, lines,
                 CODE("// Against bank conflicts. Every access to %s must go through it.\n"
                      "using %n = @address_swizzle<%c, %c%c>;",
                      layout.use->array->name, swizzle_name(e, layout.use->array),
                      emit_parameter(e, &layout, layout.first_bit),
                      emit_gated(e, emit_parameter(e, &layout, layout.address_bits), 0, false),
                      granule ? CODE(", %c", emit_parameter(e, &layout, granule)) : NULL));
    }
    return code_join(e->arena, lines, "\n");
}

static const Code *opening(const Emitter *e, const Variable *object, bool is_object)
{
    const Code member = {.kind = CODE_RUNTIME, .text = is_object ? "element" : "address"};
    return CODE("%n::%c(", swizzle_name(e, object), code_new(e->arena, member));
}

static const Code *closing(const Emitter *e, const AddressSite *site)
{
    Codes terms = {0};
    VEC_FOR (step, site->steps)
        VEC_PUSH(
            e->arena, terms,
            CODE("%n * %c", step.counter->name, code_number(e->arena, step.bytes, NUMBER_THREADS, site->constants)));
    return terms.count ? CODE(", %c)", code_join(e->arena, terms, " + ")) : CODE(")");
}

const Code *swizzle_printed_target(const Emitter *e, const Copy *copy, const Code *target)
{
    const Layout *layout = plan_layout_of(e->plan, copy->tile);
    /* A site outside the statement has swizzled the address that the statement is given. */
    for (size_t i = 0; layout && layout->address_bits && i < layout->use->sites.count; i++) {
        const AddressSite *site = &layout->use->sites.items[i];
        if (site->access == copy->store && stmt_contains(copy->statement, site->stmt))
            return CODE("%c%c%c", opening(e, copy->tile, true), target, closing(e, site));
    }
    return target;
}

/* ---- Wrapping ---- */

static void add_flat_accesses(const Emitter *e, const ArrayUse *use, Brackets *brackets)
{
    VEC_FOR (flat, use->flat_accesses) {
        VEC_PUSH(e->arena, *brackets, (Bracket){flat.site.span, true, CODE("%n.@moved(", use->array->name)});
        if (flat.bare_name.file)
            VEC_PUSH(e->arena, *brackets, (Bracket){flat.bare_name, false, CODE(".@data()")});
        VEC_PUSH(e->arena, *brackets, (Bracket){flat.site.span, false, CODE(")")});
    }
}

static Brackets brackets_of(const Emitter *e)
{
    Brackets brackets = {0};
    VEC_FOR (layout, e->plan->layouts) {
        if (!layout.address_bits && !e->call)
            add_flat_accesses(e, layout.use, &brackets);
        for (size_t i = 0; layout.address_bits && i < layout.use->sites.count; i++) {
            const AddressSite *site = &layout.use->sites.items[i];
            bool is_new = site->stmt->call == e->call;
            VEC_FOR (known, brackets)
                is_new &= !span_same(known.site, site->span);
            if (!is_new)
                continue;
            VEC_PUSH(e->arena, brackets, (Bracket){site->span, true, opening(e, layout.use->array, site->is_object)});
            VEC_PUSH(e->arena, brackets, (Bracket){site->span, false, closing(e, site)});
        }
    }
    return brackets;
}

static unsigned place_of(const Bracket *bracket)
{
    return bracket->opens ? bracket->site.begin : bracket->site.end;
}

/* True if the text holds the character of the site that the bracket stands beside. */
static bool holds(Span text, const Bracket *bracket)
{
    const unsigned beside = place_of(bracket) - !bracket->opens;
    return source_file_same(text.file, bracket->site.file) && text.begin <= beside && beside < text.end;
}

static const Code *with_brackets(const Emitter *e, const Code *code, const Bracket *bracket)
{
    const Codes leaves = code_leaves(e->arena, code);
    Codes parts = {0};
    VEC_FOR (leaf, leaves) {
        if (leaf->kind != CODE_SOURCE || !holds(leaf->span, bracket)) {
            VEC_PUSH(e->arena, parts, leaf);
            continue;
        }
        Code before = *leaf, after = *leaf;
        before.span.end = after.span.begin = place_of(bracket);
        VEC_PUSH(e->arena, parts, CODE("%c%c%c", code_new(e->arena, before), bracket->code, code_new(e->arena, after)));
    }
    return code_join(e->arena, parts, "");
}

void swizzle_wrap_sites(Emitter *e)
{
    const Brackets brackets = brackets_of(e);
    const size_t others = e->editor.edits.count;
    VEC_FOR (bracket, brackets) {
        bool stays = true;
        for (CodeEdit *edit = e->editor.edits.items; edit != e->editor.edits.items + others; edit++) {
            edit->code = with_brackets(e, edit->code, &bracket);
            stays &= !holds(edit->span, &bracket);
        }
        if (stays)
            editor_insert(&e->editor, bracket.site.file, place_of(&bracket), bracket.code);
    }
}
