#include "rewriter/kernel/register.h"

#include "rewriter/kernel/address_swizzle.h"
#include "rewriter/kernel/alias_check.h"
#include "rewriter/kernel/calls.h"
#include "rewriter/kernel/holders.h"
#include "rewriter/kernel/prefetch.h"

/* ---- The lambda's statements ---- */

static void prune(Emitter *e, const LoadSlice *slice, const Stmt *stmt);

static void declare_counter(Emitter *e, const Stmt *stmt)
{
    const Code *counter = holders_counter(e, stmt);
    if (counter)
        editor_insert_before(&e->editor, stmt, counter, lines_need_braces(stmt));
}

static void close_counter(Emitter *e, const Stmt *stmt)
{
    if (holders_counter(e, stmt) && lines_need_braces(stmt))
        editor_insert(&e->editor, stmt->span.file, stmt->span.end, CODE(" }"));
}

/* Edits text that is kept whole. A helper in it is still cut down to its loads. */
static void load_in(Emitter *e, const LoadSlice *slice, const Stmt *stmt)
{
    if (!tile_loads_within(e->arena, slice->loads, stmt).count)
        return;
    holders_edit(e, stmt, slice);
    const bool is_helper = stmt->kind == STMT_CALL && tile_loads_within(e->arena, slice->loads, stmt->body).count;
    if (is_helper) {
        Emitter callee = emitter_for_call(e, stmt);
        prune(&callee, slice, stmt->body);
        swizzle_wrap_sites(&callee);
        holders_pass(e, &callee, HELPER_LOADS_AHEAD);
        call_redirect(e, &callee);
    }
    const Stmt *parts[] = {stmt->init, stmt->head, is_helper ? NULL : stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts) + stmt->children.count; i++) {
        const Stmt *part = i < COUNT_OF(parts) ? parts[i] : stmt->children.items[i - COUNT_OF(parts)];
        if (!part)
            continue;
        declare_counter(e, part);
        load_in(e, slice, part);
        close_counter(e, part);
    }
}

static const Code *quote_loading(Emitter *e, const LoadSlice *slice, const Stmt *stmt, Span span)
{
    const Editor outer = e->editor;
    e->editor = editor_like(&outer);
    load_in(e, slice, stmt);
    const Code *code = editor_quote(&e->editor, span, stmt_source(stmt)->span);
    e->editor = outer;
    return code;
}

static const Code *only_loads(Emitter *e, const LoadSlice *slice, const Stmt *stmt)
{
    Codes lines = {0};
    const StmtList parts = loading_parts(e->plan->subject, slice->loads, stmt);
    VEC_FOR (part, parts) {
        const Code *call = part->kind == STMT_CALL ? quote_loading(e, slice, part, part->span)
                                                   : holder_call(e, tile_load_at(slice->loads, part), true);
        const Term *guard = slice->guards[part->id];
        VEC_PUSH(e->arena, lines, guard ? CODE("if (%c)\n\t%c;", emit_value(e, guard), call) : CODE("%c;", call));
    }
    const Code *code = code_join(e->arena, lines, "\n");
    /* An `if` of ours must not take the user's `else`. */
    bool may_dangle = false;
    for (const Stmt *inner = stmt; lines_need_braces(inner); inner = stmt_source(inner->parent))
        may_dangle |= stmt_source(inner->parent)->kind == STMT_IF;
    const bool needs_braces = lines_need_braces(stmt) && (lines.count > 1 || (may_dangle && code_has(code, CODE_LINE)));
    return needs_braces ? CODE("{\n\t%i\n}", code) : code;
}

static void leave_out(Emitter *e, const Stmt *stmt)
{
    const Stmt *around = stmt_source(stmt->parent);
    const Span commented = span_with_comments(stmt->span);
    const bool is_discarded = stmt->kind == STMT_OPAQUE; /* by `if constexpr`, and so either of its branches */
    /* Deeper in, the `else` may be what keeps another from attaching to this `if`. */
    if (around->otherwise == stmt && !is_discarded && !lines_need_braces(around))
        editor_put(&e->editor, (Span){stmt->span.file, around->body->span.end, stmt->span.end, true}, NULL, stmt->span);
    else if (is_discarded || lines_need_braces(stmt))
        editor_replace(&e->editor, stmt->span, CODE("{}"));
    else
        editor_delete(&e->editor, span_is_alone(commented) ? commented : stmt->span);
}

static void prune(Emitter *e, const LoadSlice *slice, const Stmt *stmt)
{
    switch (slice->kept[stmt->id]) {
    case KEEP_NOTHING:
        leave_out(e, stmt);
        break;
    case KEEP_LOADS:
        editor_replace(&e->editor, stmt->span, only_loads(e, slice, stmt));
        break;
    case KEEP_VALUE:
        editor_replace(&e->editor, stmt->span,
                       CODE("(void)(%c);", quote_loading(e, slice, stmt, final_store(stmt)->access.operand->span)));
        break;
    case KEEP_WHOLE:
        load_in(e, slice, stmt);
        break;
    case KEEP_HEADER: {
        holders_edit(e, stmt, slice);
        load_in(e, slice, stmt->init);
        load_in(e, slice, stmt->head);
        const StmtList nested = nested_statements(e->arena, stmt);
        VEC_FOR (inner, nested) {
            declare_counter(e, inner);
            prune(e, slice, inner);
            close_counter(e, inner);
        }
    }
    }
}

static const Code *pruned_body(Emitter *e, const RegisterPrefetch *prefetch)
{
    const Editor in_place = e->editor;
    Codes quoted = {0};
    VEC_FOR (stmt, prefetch->pipeline.match.slice.statements) {
        e->editor = editor_like(&in_place);
        prune(e, &prefetch->slice, stmt);
        VEC_PUSH(e->arena, quoted, holders_counter(e, stmt));
        VEC_PUSH(e->arena, quoted, editor_quote(&e->editor, stmt->span, stmt->span));
    }
    e->editor = in_place;
    return code_join(e->arena, quoted, "\n");
}

/* ---- The whole ---- */

/* NULL if the loop may always run ahead. */
static const Code *precondition(Emitter *e, const Pipeline *pipeline, const char *apart_here)
{
    Codes tests = {0};
    e->uses_proved |= plan_has_gate(e->plan);
    if (pipeline->needs_shape)
        VEC_PUSH(e->arena, tests, CODE("%n", emit_condition(e)));
    else if (plan_has_gate(e->plan))
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->proved));
    e->uses_apart |= pipeline->alias_tests.count > 0;
    if (pipeline->alias_tests.count)
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->apart));
    if (apart_here)
        VEC_PUSH(e->arena, tests, CODE("%n", apart_here));
    return code_join(e->arena, tests, " && ");
}

const Code *register_prefetch_start(Emitter *e, const Stmt *stmt)
{
    const RegisterPrefetch *prefetch = plan_register_prefetch(e->plan, stmt);
    if (!prefetch)
        return NULL;
    const char *apart = prefetch->loop_tests.count ? names_claim(&e->names->taken, "loads_miss_stores") : NULL;
    const Code *condition = precondition(e, &prefetch->pipeline, apart);
    const Code *code =
        apart ? CODE("%c\n", print_alias_check(e->plan->subject->kernel, &e->names->taken, prefetch->loop_tests, apart))
              : NULL;
    CODE_ADD(code, "// take() returns what load() read an iteration earlier: keep their operands alike.\n");
    STMT_WALK (piece, e->plan->subject->kernel, stmt)
        if (tile_load_at(prefetch->slice.loads, piece))
            CODE_ADD(code, "%c", holder_declare(e, tile_load_at(prefetch->slice.loads, piece), condition));
    const Prefetch printed = prefetch_print_loads(e, &prefetch->pipeline, pruned_body(e, prefetch), condition);
    e->names->load_calls[prefetch->pipeline.match.issued_after->id] =
        prefetch->issue_test ? CODE("if (%c)\n\t%c", emit_value(e, prefetch->issue_test), printed.in_loop)
                             : printed.in_loop;
    return CODE("%c%c", code, printed.before_loop);
}

const Code *register_prefetch_call(const Emitter *e, const Stmt *stmt)
{
    return e->names->load_calls[stmt->id];
}
