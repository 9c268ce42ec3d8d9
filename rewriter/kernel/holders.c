#include "rewriter/kernel/holders.h"

#include "core/support/source_tokens.h"
#include "core/support/text.h"

/* ---- Names ---- */

static const char *nth_name(const Emitter *e, Strings *names, size_t index, const char *stem)
{
    while (names->count <= index)
        VEC_PUSH(e->arena, *names, names_claim(&e->names->taken, stem));
    return names->items[index];
}

static const char *holder_name(const Emitter *e, const TileLoad *load)
{
    const TileLoads passed = e->call ? plan_register_loads(e->plan, e->call->body) : (TileLoads){0};
    for (size_t i = 0; i < passed.count; i++)
        if (passed.items[i].stmt == load->stmt)
            return nth_name(e, &e->names->holder_parameters, i, "next");
    return e->names->holders[load->stmt->id];
}

static const char *counter_name(const Emitter *e, const Stmt *loop)
{
    VEC_FOR (known, e->names->counters)
        if (span_same(known.loop, loop->span))
            return known.name;
    VEC_PUSH(e->arena, e->names->counters, (NamedLoop){loop->span, names_claim(&e->names->taken, "nth")});
    return VEC_LAST(e->names->counters).name;
}

/* The iterations of the loops around the load that are in the function being printed. */
static Codes iteration_numbers(const Emitter *e, const TileLoad *load)
{
    Codes numbers = {0};
    VEC_FOR (inner, load->loops)
        if (inner.loop->call == e->call)
            VEC_PUSH(e->arena, numbers,
                     inner.number ? emit_value(e, inner.number) : CODE("%n", counter_name(e, inner.loop)));
    return numbers;
}

/* ---- Loads ---- */

const Code *holder_declare(const Emitter *e, const TileLoad *load, const Code *condition)
{
    const StmtFacts *facts = facts_of(e->plan->subject->facts, load->stmt);
    const Variables roots = (load->stmt->kind == STMT_LOAD ? facts->address : facts->value)->roots;
    const char *source = roots.count == 1 && roots.items[0]->name ? roots.items[0]->name : "value";
    const char *name = names_claim(&e->names->taken, string_format(e->arena, "next_%s", source + (source[0] == '_')));
    e->names->holders[load->stmt->id] = name;
    Codes counts = {0};
    /* Any count is sound, since what does not fit is loaded in place. */
    VEC_FOR (inner, load->loops)
        VEC_PUSH(e->arena, counts, code_number(e->arena, inner.count, NUMBER_THREADS, inner.constants));
    return CODE(condition ? "@prefetched<%c> %n(%c);\n" : "@prefetched<%c> %n;\n", code_join(e->arena, counts, ", "),
                name, condition);
}

const Code *holder_call(const Emitter *e, const TileLoad *load, bool is_ahead)
{
    const Span home = stmt_source(load->stmt)->span, pointer = stmt_access(load->stmt)->pointer_span;
    const Code *operands =
        pointer.file ? CODE("*(%c)", quote(e->arena, pointer, home)) : quote(e->arena, load->stmt->object_span, home);
    const Codes numbers = iteration_numbers(e, load);
    VEC_FOR (number, numbers)
        CODE_ADD(operands, ", %c", number);
    return CODE(is_ahead ? "%n.@load(%c)" : "%n.@take(%c)", holder_name(e, load), operands);
}

/* ---- Inner loops ---- */

/* A load for which the statement is a loop that needs a counter, and the loop's place around it. */
static const TileLoad *counted_load(const Emitter *e, const Stmt *stmt, size_t *depth)
{
    const TileLoads loads = stmt->kind == STMT_LOOP ? plan_register_loads(e->plan, stmt) : (TileLoads){0};
    for (size_t i = 0; i < loads.count; i++)
        for (*depth = 0; *depth < loads.items[i].loops.count; ++*depth)
            if (loads.items[i].loops.items[*depth].loop == stmt && !loads.items[i].loops.items[*depth].number)
                return &loads.items[i];
    return NULL;
}

const Code *holders_counter(const Emitter *e, const Stmt *stmt)
{
    return counted_load(e, stmt, &(size_t){0}) && stmt->loop.kind == LOOP_FOR
               ? CODE("unsigned %n = 0;", counter_name(e, stmt))
               : NULL;
}

/* Unless the prefetch's loop is unrolled, each of its loads waits for the one before. */
static void edit_header(Emitter *e, const Stmt *loop, const LoadSlice *slice)
{
    size_t depth;
    const TileLoad *load = counted_load(e, loop, &depth);
    if (!load)
        return;
    const char *counter = counter_name(e, loop);
    const Span test = loop->loop.condition_span;
    const SourceFile *file = test.file;
    const bool is_cut = slice && VEC_HAS(slice->cut_short, loop), is_while = loop->loop.kind == LOOP_WHILE;
    if ((is_cut || (slice && load->loops.items[depth].is_bounded)) &&
        source_token_in(file, source_token_from(file, loop->span.begin), "for while"))
        editor_put(&e->editor, span_at(file, loop->span.begin),
                   CODE(span_starts_line(loop->span) ? "#pragma unroll\n" : "\n#pragma unroll\n"), loop->span);
    if (is_while) {
        const unsigned keyword = file->tokens.items[source_token_from(file, test.begin) - 2].begin;
        editor_replace(&e->editor, (Span){file, keyword, test.begin, true}, CODE("for (unsigned %n = 0; ", counter));
    }
    const bool is_second = depth && load->loops.items[0].loop->call == e->call;
    if (is_cut) {
        editor_insert(&e->editor, file, test.begin,
                      CODE("%n.@has_room(%s%n) && (", holder_name(e, load), is_second ? "0, " : "", counter));
        editor_insert(&e->editor, file, test.end, CODE(")"));
    }
    editor_insert(&e->editor, file, is_while ? test.end : loop->loop.step_span.end,
                  CODE(is_while ? "; %n++" : ", %n++", counter));
}

void holders_edit(Emitter *e, const Stmt *stmt, const LoadSlice *slice)
{
    const TileLoad *load = stmt->object_span.file ? tile_load_at(plan_register_loads(e->plan, stmt), stmt) : NULL;
    if (load)
        editor_put(&e->editor, stmt->object_span, holder_call(e, load, slice), stmt_source(stmt)->span);
    edit_header(e, stmt, slice);
}

/* ---- Helpers ---- */

void holders_pass(const Emitter *caller, Emitter *callee, HelperRole role)
{
    const Emitter *e = caller;
    const TileLoads loads = plan_register_loads(e->plan, callee->call->body);
    for (size_t i = 0; i < loads.count; i++) {
        const char *type = nth_name(e, &e->names->holder_types, i, "Registers");
        const Code *numbers = code_join(e->arena, iteration_numbers(e, &loads.items[i]), ", ");
        VEC_PUSH(e->arena, callee->type_parameters, CODE("class %n", type));
        VEC_PUSH(e->arena, callee->parameters, CODE("%n &&%n", type, holder_name(callee, &loads.items[i])));
        VEC_PUSH(e->arena, callee->arguments,
                 CODE(numbers ? "%n.@at(%c)" : "%n", holder_name(e, &loads.items[i]), numbers));
        callee->role = role;
    }
}
