#include "rewriter/kernel/register.h"

#include "core/support/text.h"
#include "rewriter/kernel/prefetch.h"

/* ---- One load ---- */

static const Code *holder_call(const Emitter *e, const TileLoad *load, bool is_ahead)
{
    const Span home = stmt_source(load->stmt)->span, pointer = stmt_access(load->stmt)->pointer_span;
    const Code *operands =
        pointer.file ? CODE("*(%c)", quote(e->arena, pointer, home)) : quote(e->arena, load->stmt->object_span, home);
    VEC_FOR (iteration, load->iterations)
        CODE_ADD(operands, ", %c", emit_value(e, iteration));
    return CODE(is_ahead ? "%n.@load(%c)" : "%n.@take(%c)", e->names->holders[load->stmt->id], operands);
}

static void wrap(Emitter *e, const TileLoad *load, bool is_ahead)
{
    editor_put(&e->editor, load->stmt->object_span, holder_call(e, load, is_ahead), stmt_source(load->stmt)->span);
}

void register_take(Emitter *e, const Stmt *stmt)
{
    VEC_FOR (prefetch, e->plan->decided.register_prefetches)
        if (tile_load_at(prefetch->slice.loads, stmt))
            wrap(e, tile_load_at(prefetch->slice.loads, stmt), false);
}

/* ---- The lambda's statements ---- */

static void wrap_all(Emitter *e, const LoadSlice *slice, const Stmt *within)
{
    for (size_t i = 0; i < slice->loads.count && within; i++)
        if (stmt_contains(within, slice->loads.items[i].stmt))
            wrap(e, &slice->loads.items[i], true);
}

static const Code *only_loads(const Emitter *e, const LoadSlice *slice, const Stmt *stmt)
{
    Codes lines = {0};
    STMT_WALK (piece, e->plan->subject->kernel, stmt) {
        const TileLoad *load = tile_load_at(slice->loads, piece);
        const Term *guard = slice->guards[piece->id];
        if (load)
            VEC_PUSH(e->arena, lines,
                     guard ? CODE("if (%c)\n\t%c;", emit_value(e, guard), holder_call(e, load, true))
                           : CODE("%c;", holder_call(e, load, true)));
    }
    const Code *code = code_join(e->arena, lines, "\n");
    /* An `if` of ours must not take the user's `else`. */
    bool may_dangle = false;
    for (const Stmt *inner = stmt; lines_need_braces(inner); inner = stmt_source(inner->parent))
        may_dangle |= stmt_source(inner->parent)->kind == STMT_IF;
    const bool needs_braces = lines_need_braces(stmt) && (lines.count > 1 || (may_dangle && code_has(code, CODE_LINE)));
    return needs_braces ? CODE("{\n\t%i\n}", code) : code;
}

static const Code *only_value(Emitter *e, const LoadSlice *slice, const Stmt *stmt)
{
    const Editor outer = e->editor;
    e->editor = editor_like(&outer);
    wrap_all(e, slice, stmt);
    const Code *value = editor_quote(&e->editor, final_store(stmt)->access.operand->span, stmt->span);
    e->editor = outer;
    return CODE("(void)(%c);", value);
}

static void leave_out(Emitter *e, const Stmt *stmt)
{
    const Stmt *around = stmt_source(stmt->parent);
    const Span commented = span_with_comments(stmt->span);
    /* Deeper in, the `else` may be what keeps another from attaching to this `if`. */
    if (around->otherwise == stmt && !lines_need_braces(around))
        editor_put(&e->editor, (Span){stmt->span.file, around->body->span.end, stmt->span.end, true}, NULL, stmt->span);
    else if (lines_need_braces(stmt))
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
        editor_replace(&e->editor, stmt->span, only_value(e, slice, stmt));
        break;
    case KEEP_WHOLE:
        wrap_all(e, slice, stmt);
        break;
    case KEEP_HEADER: {
        wrap_all(e, slice, stmt->init);
        wrap_all(e, slice, stmt->head);
        const StmtList nested = nested_statements(e->arena, stmt);
        VEC_FOR (inner, nested)
            prune(e, slice, inner);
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
        VEC_PUSH(e->arena, quoted, editor_quote(&e->editor, stmt->span, stmt->span));
    }
    e->editor = in_place;
    return code_join(e->arena, quoted, "\n");
}

/* ---- The whole ---- */

/* NULL if the loop may always run ahead. */
static const Code *precondition(Emitter *e, const Pipeline *pipeline)
{
    Codes tests = {0};
    e->uses_proved |= plan_has_gate(e->plan);
    if (plan_has_gate(e->plan))
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->proved));
    if (pipeline->alias_tests.count)
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->apart));
    return code_join(e->arena, tests, " && ");
}

static const Code *declare_holder(const Emitter *e, const TileLoad *load, const Code *condition)
{
    const StmtFacts *facts = facts_of(e->plan->subject->facts, load->stmt);
    const Variables roots = (load->stmt->kind == STMT_LOAD ? facts->address : facts->value)->roots;
    const char *source = roots.count == 1 && roots.items[0]->name ? roots.items[0]->name : "value";
    const char *name = names_claim(&e->names->taken, string_format(e->arena, "next_%s", source + (source[0] == '_')));
    e->names->holders[load->stmt->id] = name;
    Codes counts = {0};
    /* Any count is sound, since what does not fit is loaded in place. */
    for (size_t i = 0; i < load->iterations.count; i++)
        VEC_PUSH(e->arena, counts, code_number(e->arena, load->counts[i], NUMBER_THREADS, load->count_constants[i]));
    return CODE(condition ? "@prefetched<%c> %n(%c);\n" : "@prefetched<%c> %n;\n", code_join(e->arena, counts, ", "),
                name, condition);
}

const Code *register_prefetch_start(Emitter *e, const Stmt *stmt)
{
    const RegisterPrefetch *prefetch = plan_register_prefetch(e->plan, stmt);
    if (!prefetch)
        return NULL;
    const Code *condition = precondition(e, &prefetch->pipeline);
    const Code *code = CODE("// take() returns what load() read an iteration earlier: keep their operands alike.\n");
    STMT_WALK (piece, e->plan->subject->kernel, stmt)
        if (tile_load_at(prefetch->slice.loads, piece))
            CODE_ADD(code, "%c", declare_holder(e, tile_load_at(prefetch->slice.loads, piece), condition));
    const Prefetch printed = prefetch_print_loads(e, &prefetch->pipeline, pruned_body(e, prefetch), condition);
    e->names->load_calls[prefetch->pipeline.match.issued_after->id] = printed.in_loop;
    return CODE("%c%c", code, printed.before_loop);
}

const Code *register_prefetch_call(const Emitter *e, const Stmt *stmt)
{
    return e->names->load_calls[stmt->id];
}
