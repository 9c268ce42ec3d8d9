#include "rewriter/kernel/prefetch.h"

#include "analysis/values/effects.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "rewriter/kernel/stages.h"

/* The parts of the prefetch's lambda, as they are gathered. */
typedef struct {
    const Pipeline *pipeline;
    const Stmt *loop;
    const Code *setup;       /* lines before it, each with its line end */
    const Code *begin, *end; /* lines in it, each after its line end */
} Lambda;

static const Code *header_part(const Emitter *e, const Lambda *lambda, Span span)
{
    return quote(e->arena, span, lambda->loop->span);
}

/* ---- The prefetch's own variables ---- */

static void rename_in(Editor *editor, Span span, const char *name, const char *replacement)
{
    SPAN_TOKENS (i, span)
        if (source_token_names(span.file, i, name))
            editor_replace(editor, source_token_span(span.file, i), code_format(editor->arena, "%n", replacement));
}

/* A record may have no default constructor, unless the source too declares it with no value. */
static bool needs_value(const Variable *variable)
{
    bool has_value = !variable->declaration;
    if (variable->declaration)
        VEC_FOR (piece, variable->declaration->children)
            has_value |= !piece->value || piece->value->kind != EXPR_UNDEFINED;
    return has_value && variable->type->kind == TYPE_RECORD;
}

/* Declares the copies, and runs the loop's first clause on them. */
static void copy_variables(Emitter *e, Lambda *lambda)
{
    const Stmt *loop = lambda->loop;
    const Slice *slice = &lambda->pipeline->match.slice;
    const Variable *counter = lambda->pipeline->counter.variable;
    const Effects init = effects_of(e->arena, e->plan->subject->facts, loop->init);
    Editor renamed = editor_like(&e->editor);
    Variables copied = {0}, fresh = {0};
    VEC_FOR (variable, slice->ahead)
        VEC_PUSH(e->arena, copied, variable);
    VEC_FOR (variable, slice->scratch) {
        Variables *list = needs_value(variable) ? &copied : &fresh;
        VEC_PUSH(e->arena, *list, variable);
    }
    VEC_FOR (variable, copied) {
        if (variable == counter)
            continue;
        const char *own = variable->name,
                   *copy = names_claim(&e->names->taken, string_format(e->arena, "%s_ahead", own));
        /* decltype would see a reference, so such a variable is copied in and out. */
        CODE_ADD(lambda->begin, "\nauto %s%n = %n;", variable->resists_rebinding ? "" : "&", own, copy);
        if (variable->resists_rebinding)
            CODE_ADD(lambda->end, "\n%n = %n;", copy, own);
        if (loop->loop.init_span.file)
            rename_in(&renamed, loop->loop.init_span, own, copy);
        if (loop->init && variable->declaration == loop->init)
            continue;
        if (variable_set_has(init.overwrites, variable) && !variable_set_has(init.reads, variable))
            CODE_ADD(lambda->setup, "decltype(%n) %n;\n", own, copy);
        else
            CODE_ADD(lambda->setup, "auto %n = %n;\n", copy, own);
    }
    if (loop->loop.init_span.file && !counter)
        CODE_ADD(lambda->setup, "%c;\n", editor_quote(&renamed, loop->loop.init_span, loop->span));
    VEC_FOR (variable, fresh)
        CODE_ADD(lambda->begin, "\ndecltype(%n) %n;", variable->name, variable->name);
}

/* ---- One iteration ---- */

/* The handles that the moved statements name, or with no `statements` those that the loop still does. */
static Variables handles_named(const Emitter *e, const TileLoop *match, const Code *statements)
{
    Variables named = {0};
    VEC_FOR (handle, match->handles) {
        bool is_named = code_names(statements, handle->name);
        VEC_FOR (stmt, match->loop->body->children) {
            const bool is_there =
                statements ? VEC_HAS(match->slice.statements, stmt) : !VEC_HAS(match->slice.moved, stmt);
            is_named |= is_there && stmt != handle->declaration && VEC_HAS(stmt->mentions, handle);
        }
        if (is_named)
            VEC_PUSH(e->arena, named, handle);
    }
    return named;
}

static const Code *lines_of(const Emitter *e, const Code *first, const Code *second)
{
    return CODE(first && second ? "%c\n%c" : "%c%c", first, second);
}

/* The statements under the loop's test. */
static const Code *iteration(Emitter *e, Lambda *lambda, const Code *body)
{
    const Stmt *loop = lambda->loop;
    const Code *test =
        loop->loop.condition_span.file ? header_part(e, lambda, loop->loop.condition_span) : CODE("true");
    const Code *step = header_part(e, lambda, loop->loop.step_span);
    if (step && !lambda->pipeline->counter.variable)
        CODE_ADD(body, "\n%c;", step);
    if (!prefetch_stops_once(e->plan->subject, &lambda->pipeline->match))
        return CODE("if (%c) {\n\t%i\n}", test, body);
    /* Its own loop runs once, and gives the original's jumps something to leave. */
    const char *ended = names_claim(&e->names->taken, "has_ended");
    CODE_ADD(lambda->setup, "bool %n = false;\n", ended);
    const Code *header =
        step && lambda->pipeline->match.slice.skips ? CODE("for (; %c; %c)", test, step) : CODE("while (%c)", test);
    const Code *once = loop->loop.kind == LOOP_DO
                           ? CODE("do {\n\t%i\n\t%n = !(%c);\n} while (false);", body, ended, test)
                           : CODE("%c {\n\t%i\n\t%n = false;\n\tbreak;\n}", header, body, ended);
    return CODE("if (!%n) {\n\t%n = true;\n\t%i\n}", ended, ended, once);
}

/* ---- The whole ---- */

/* The argument, with its parentheses, that says at run time whether the loop may run ahead. */
static const Code *precondition(Emitter *e, const Pipeline *pipeline)
{
    Codes tests = {0};
    if (pipeline->needs_shape)
        VEC_PUSH(e->arena, tests, CODE("%n", emit_condition(e)));
    if (pipeline->alias_tests.count && !pipeline->asks_driver)
        VEC_PUSH(e->arena, tests, CODE("%n", e->names->apart));
    const Code *has_room = stages_room_test(e);
    if (has_room)
        VEC_PUSH(e->arena, tests, has_room);
    return tests.count ? CODE("(%c)", code_join(e->arena, tests, " && ")) : NULL;
}

static const Code *counter_parameter(const Emitter *e, const Counter *counter)
{
    const char *name = counter->variable->name;
    return counter->type_span.file ? CODE("%c%n", quote(e->arena, counter->type_span, counter->type_span), name)
                                   : CODE("decltype(%n) %n", name, name);
}

static const Code *after_loop(Emitter *e, Handles *handles)
{
    const TileLoop *match = handles->match;
    Variables named_after = {0};
    VEC_FOR (handle, match->handles)
        if (is_named_only_after(e->plan->subject, match->loop, handle))
            VEC_PUSH(e->arena, named_after, handle);
    const Code *gather =
        match->live_out.count ? CODE("%n.@gather_last(%c);", e->names->pipe, stages_listed(e, match->live_out)) : NULL;
    return lines_of(e, gather, handles_bind(e, handles, named_after));
}

Prefetch prefetch_print(Emitter *e, const Pipeline *pipeline, const Code *statements)
{
    const TileLoop *match = &pipeline->match;
    const Counter *counter = &pipeline->counter;
    const char *pipe = e->names->pipe, *name = names_claim(&e->names->taken, "prefetch");
    Lambda lambda = {.pipeline = pipeline, .loop = match->loop};
    Handles handles = handles_new(e, match);
    copy_variables(e, &lambda);
    const Code *work = lines_of(e, handles_bind(e, &handles, handles_named(e, match, statements)), statements);
    const Code *body =
        CODE("%c\n%c%c\n%n.@commit_stage();", lambda.begin, iteration(e, &lambda, work), lambda.end, pipe);
    Prefetch prefetch = {.after_loop = after_loop(e, &handles)};
    prefetch.in_loop = lines_of(e, CODE("%n(%c);", name, emit_value(e, counter->next)),
                                handles_bind(e, &handles, handles_named(e, match, NULL)));

    const Code *located = handles_located(e, &handles);
    const Code *spread =
        match->live_in.count ? CODE("%n.@spread_first(%c);\n", pipe, stages_listed(e, match->live_in)) : NULL;
    prefetch.before_loop = CODE("@pipeline<%c> %n%c;\n%c%c", emit_stage_count(e), pipe, precondition(e, pipeline),
                                lambda.setup, handles.setup);
    if (counter->variable)
        CODE_ADD(prefetch.before_loop, "auto %n = %n.@prefetcher([&](%c) {%i\n}%c);\n%c%n(%c);", name, pipe,
                 counter_parameter(e, counter), body, located, spread, name, emit_value(e, counter->first));
    else
        CODE_ADD(prefetch.before_loop, "auto %n = [&] {%i\n};\n%c%n.@start_prefetch(%n%c);", name, body, spread, pipe,
                 name, located);
    return prefetch;
}

Prefetch prefetch_print_loads(Emitter *e, const Pipeline *pipeline, const Code *statements, const Code *condition)
{
    const Counter *counter = &pipeline->counter;
    const char *name = names_claim(&e->names->taken, "load_ahead");
    Lambda lambda = {.pipeline = pipeline, .loop = pipeline->match.loop};
    copy_variables(e, &lambda);
    const Code *body = CODE("%c\n%c%c", lambda.begin, iteration(e, &lambda, statements), lambda.end);
    const Code *call = CODE("%c%n", condition ? CODE("if (%c) ", condition) : NULL, name);
    const Code *parameter = counter->variable ? CODE("(%c)", counter_parameter(e, counter)) : NULL;
    return (Prefetch){.before_loop = CODE("%cauto %n = [&]%c {%i\n};\n%c(%c);", lambda.setup, name, parameter, body,
                                          call, emit_value(e, counter->first)),
                      .in_loop = CODE("%c(%c);", call, emit_value(e, counter->next))};
}
