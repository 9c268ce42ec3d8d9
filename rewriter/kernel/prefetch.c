#include "rewriter/kernel/prefetch.h"

#include "analysis/values/effects.h"
#include "core/support/text.h"
#include "rewriter/expressions/print.h"
#include "rewriter/kernel/layout.h"
#include "rewriter/source/placeholders.h"
#include "transforms/layout.h"
#include "transforms/pipeline.h"

#include <assert.h>

/* One pipeline being written. */
typedef struct {
    Sheet *sheet;
    Arena *arena;
    const Subject *subject;
    const TileLoop *match;
    const char *pipe;
    const char **first_names; /* of each handle that is a pointer: its value in the first stage */
    Text setup;
    Text write_back; /* ends the prefetch */
} Scribe;

static const Pipeline *pipeline_staging(const Plan *plan, const Variable *variable)
{
    VEC_FOR (pipeline, plan->pipelines)
        if (variable->storage == STORAGE_SHARED && VEC_HAS(pipeline->ring.tiles, variable))
            return pipeline;
    return NULL;
}

static const char *stages_name(Writer *writer, const Variable *tile)
{
    if (!writer->stage_names[tile->id])
        writer->stage_names[tile->id] =
            names_claim(&writer->names, string_format(writer->plan->arena, "%s_stages", tile->name));
    return writer->stage_names[tile->id];
}

/* ---- Declarations ---- */

static Variables staged_by(const Plan *plan, const Stmt *stmt)
{
    Variables tiles = {0};
    VEC_FOR (pipeline, plan->pipelines)
        VEC_FOR (tile, pipeline->ring.tiles)
            if (stmt && tile->storage == STORAGE_SHARED && tile->declaration == stmt)
                VEC_ADD_ONCE(plan->arena, tiles, tile);
    return tiles;
}

bool prefetch_stages(const Plan *plan, const Variable *variable)
{
    return pipeline_staging(plan, variable) != NULL;
}

bool prefetch_declares(const Plan *plan, const Stmt *stmt)
{
    return staged_by(plan, stmt).count > 0;
}

bool prefetch_hoists(const Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    const Variables tiles = staged_by(plan, stmt);
    return tiles.count && stmt_contains(pipeline_staging(plan, tiles.items[0])->ring.loop, stmt);
}

void prefetch_write_declaration(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    const Variables tiles = staged_by(plan, stmt);
    VEC_FOR (tile, tiles)
        lines_replace(&sheet->page, tile->name_span,
                      string_format(plan->arena, "%s[%s]", stages_name(sheet->writer, tile),
                                    plan->spilled_stage_bytes ? "1" : sheet_stages(sheet)));
    /* A stage is picked at run time, so the compiler can widen reads only if it is told the alignment. */
    const int64_t alignment =
        tiles.count ? declaration_alignment(plan, tiles.items[0]->declaration_span, RUN_BYTES) : 0;
    if (alignment)
        VEC_PUSH(plan->arena, sheet->page.edits, lines_aligned(plan->arena, stmt->span, alignment));
}

static bool is_named_before(const Subject *subject, const Stmt *loop, const Variable *tile)
{
    if (is_named_only_after(subject, loop, tile))
        return false;
    VEC_FOR (stmt, subject->kernel->statements)
        if (stmt->is_source && stmt != tile->declaration && VEC_HAS(stmt->mentions, tile) &&
            !stmt_contains(loop, stmt) && (!stmt_contains(stmt, loop) || stmt->kind == STMT_SIMPLE))
            return true;
    return false;
}

const char *prefetch_alias_text(Sheet *sheet, const Stmt *stmt)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    const Variables tiles = staged_by(plan, stmt);
    VEC_FOR (tile, tiles)
        if (is_named_before(plan->subject, pipeline_staging(plan, tile)->ring.loop, tile))
            text_addf(
                &text, "%s%s", text.length ? "\n" : "",
                view_binding_text(sheet, tile, string_format(plan->arena, "%s[0]", stages_name(sheet->writer, tile))));
    return text.bytes;
}

/* ---- Handles ---- */

static const char *binding_text(Scribe *s, size_t index)
{
    const Variable *handle = s->match->handles.items[index];
    const Plan *plan = s->sheet->writer->plan;
    if (handle->storage == STORAGE_SHARED && plan->spilled_stage_bytes)
        return view_binding_text(s->sheet, handle,
                                 string_format(s->arena, "%s.spilled_stage(%s, %s, %s)", s->pipe,
                                               stages_name(s->sheet->writer, handle),
                                               mark_number(s->arena, spilled_offset(plan, handle), 0, true),
                                               mark_number(s->arena, plan->spilled_stage_bytes, 0, true)));
    if (handle->storage == STORAGE_SHARED)
        return view_binding_text(
            s->sheet, handle,
            string_format(s->arena, "%s[%s.current_stage()]", stages_name(s->sheet->writer, handle), s->pipe));
    const char *declared = handle->type->kind == TYPE_INTEGER ? "const auto" : "auto *const";
    if (!s->first_names[index]) {
        s->first_names[index] =
            names_claim(&s->sheet->writer->names, string_format(s->arena, "%s_first", handle->name));
        text_addf(&s->setup, "%s %s = %s;\n", declared, s->first_names[index],
                  handle->is_reference ? address_text(s->arena, handle->type->element, handle->name) : handle->name);
    }
    const Variable *tile = handle_tile(s->subject, s->match, handle);
    const char *stride = "";
    if (tile->storage == STORAGE_SHARED && tile->call == s->match->loop->call)
        stride = string_format(s->arena, ", sizeof(%s[0])", stages_name(s->sheet->writer, tile));
    else if (tile->storage == STORAGE_SHARED)
        stride = string_format(s->arena, ", %s", mark_number(s->arena, stage_bytes(plan, tile), 0, false));
    if (handle->is_reference)
        return string_format(s->arena, "auto &%s = *%s.in_stage(%s%s);", handle->name, s->pipe, s->first_names[index],
                             stride);
    return string_format(s->arena, "%s %s = %s.in_stage(%s%s);", declared, handle->name, s->pipe, s->first_names[index],
                         stride);
}

static bool is_mentioned(const Scribe *s, const Variable *variable, bool in_prefetch)
{
    const Slice *slice = &s->match->slice;
    VEC_FOR (stmt, s->match->loop->body->children) {
        const bool is_there = in_prefetch ? VEC_HAS(slice->statements, stmt) : !VEC_HAS(slice->moved, stmt);
        if (is_there && stmt != variable->declaration && VEC_HAS(stmt->mentions, variable))
            return true;
    }
    return false;
}

/* `printed` is the prefetch's text, where printing may have brought in a name; NULL for the loop itself. */
static const char *bindings_text(Scribe *s, const char *printed)
{
    Text text = {.arena = s->arena};
    for (size_t i = 0; i < s->match->handles.count; i++) {
        const Variable *handle = s->match->handles.items[i];
        if (is_mentioned(s, handle, printed != NULL) || (printed && text_names(printed, handle->name)))
            text_addf(&text, "\n%s", binding_text(s, i));
    }
    return text_string(&text);
}

/* ---- The prefetch's own variables ---- */

static const char *header_text(const Scribe *s, Span span)
{
    return lines_lift(s->arena, span_text(s->arena, span), lines_indentation(s->arena, s->match->loop->span));
}

static const char *renamed_ahead(const Scribe *s, const char *text, const char **names)
{
    const Variables ahead = s->match->slice.ahead;
    for (size_t i = 0; i < ahead.count; i++)
        text = text_renamed(s->arena, text, ahead.items[i]->name, names[i]);
    return text;
}

/* Declares the copies, runs the loop's first clause on them, and returns the lines that give them the old names. */
static const char *write_variables(Scribe *s)
{
    const Stmt *loop = s->match->loop;
    const Slice *slice = &s->match->slice;
    const char **names = ARENA_ARRAY(s->arena, const char *, slice->ahead.count + 1);
    const Effects init = effects_of(s->arena, s->subject->facts, loop->init);
    Text lines = {.arena = s->arena};
    for (size_t i = 0; i < slice->ahead.count; i++) {
        const Variable *variable = slice->ahead.items[i];
        names[i] = names_claim(&s->sheet->writer->names, string_format(s->arena, "%s_ahead", variable->name));
        /* decltype would see a reference, so such a variable is copied in and out. */
        text_addf(&lines, "\nauto %s%s = %s;", variable->resists_rebinding ? "" : "&", variable->name, names[i]);
        if (variable->resists_rebinding)
            text_addf(&s->write_back, "\n%s = %s;", names[i], variable->name);
        if (loop->init && variable->declaration == loop->init)
            continue;
        if (variable_set_has(init.overwrites, variable) && !variable_set_has(init.reads, variable))
            text_addf(&s->setup, "decltype(%s) %s;\n", variable->name, names[i]);
        else
            text_addf(&s->setup, "auto %s = %s;\n", names[i], variable->name);
    }
    if (loop->init_span.file)
        text_addf(&s->setup, "%s;\n", renamed_ahead(s, header_text(s, loop->init_span), names));
    VEC_FOR (variable, slice->scratch)
        text_addf(&lines, "\ndecltype(%s) %s;", variable->name, variable->name);
    return text_string(&lines);
}

/* ---- The whole ---- */

/* A step under the loop's test hides from the compiler that the prefetch's counter is the loop's next one. With two
 * stages no prefetch follows one whose test failed, so the step can wait for the next and need no test. */
static bool steps_first(const Scribe *s)
{
    const Plan *plan = s->sheet->writer->plan;
    const Stmt *loop = s->match->loop;
    if (plan->stages != 2 || !loop->step_span.file || loop_stops_once(s->subject, loop) ||
        s->match->slice.scratch.count)
        return false;
    /* For AMD, clang then keeps each address in a register of its own. */
    if (targets_have(plan->options, VENDOR_AMD))
        return false;
    STMT_WALK (stmt, s->subject->kernel, loop->step)
        if (stmt->kind != STMT_BLOCK && stmt->kind != STMT_SIMPLE && stmt->kind != STMT_ASSIGN)
            return false;
    VEC_FOR (handle, s->match->handles)
        if (text_names(header_text(s, loop->step_span), handle->name))
            return false;
    /* Copies as written gain nothing: their addresses were already simple, and more of them get recomputed. */
    VEC_FOR (site, plan->sites)
        if (site.unit && site.pipeline && site.pipeline->ring.loop == loop)
            return true;
    return false;
}

static const char *statements_text(const Scribe *s)
{
    Text text = {.arena = s->arena};
    const Stmt *done = NULL;
    VEC_FOR (stmt, s->match->slice.statements) {
        if (done && stmt->id <= done->id)
            continue;
        done = sheet_last_of_run(s->sheet, stmt);
        const char *quoted = sheet_quote(s->sheet, stmt);
        if (*quoted)
            text_addf(&text, "\n%s", quoted);
    }
    if (s->match->loop->step_span.file && !steps_first(s))
        text_addf(&text, "\n%s;", header_text(s, s->match->loop->step_span));
    return text_string(&text);
}

/* One trip's statements, under the loop's test. */
static const char *trip_text(Scribe *s, const char *body)
{
    const Stmt *loop = s->match->loop;
    const char *test = loop->condition_span.file ? header_text(s, loop->condition_span) : "true";
    const char *step = steps_first(s) ? string_format(s->arena, "if (%s.follows_trip())\n\t%s;\n", s->pipe,
                                                      lines_indented(s->arena, header_text(s, loop->step_span)))
                                      : "";
    if (!loop_stops_once(s->subject, loop))
        return string_format(s->arena, "%sif (%s) {%s\n}", step, test, lines_indented(s->arena, body));
    /* Its own loop makes one trip, and gives the original's breaks something to leave. */
    const char *ended = names_claim(&s->sheet->writer->names, "has_ended");
    text_addf(&s->setup, "bool %s = false;\n", ended);
    body = lines_indented(s->arena, lines_indented(s->arena, body));
    const char *trip =
        loop->loop_kind == LOOP_DO
            ? string_format(s->arena, "do {%s\n\t\t%s = !(%s);\n\t} while (false);", body, ended, test)
            : string_format(s->arena, "while (%s) {%s\n\t\t%s = false;\n\t\tbreak;\n\t}", test, body, ended);
    return string_format(s->arena, "if (!%s) {\n\t%s = true;\n\t%s\n}", ended, ended, trip);
}

/* The call that copies tiles between their stages; "" if there are none. */
static const char *stage_copy_text(const Scribe *s, const char *method, Variables tiles)
{
    Text list = {.arena = s->arena};
    bool has_dynamic = false;
    VEC_FOR (tile, tiles) {
        if (tile->storage == STORAGE_SHARED || !has_dynamic)
            text_addf(&list, "%s%s", list.length ? ", " : "",
                      tile->storage == STORAGE_SHARED ? stages_name(s->sheet->writer, tile)
                                                      : "copylift::dynamic_tile()");
        has_dynamic |= tile->storage != STORAGE_SHARED;
    }
    return tiles.count ? string_format(s->arena, "%s.%s(%s);", s->pipe, method, list.bytes) : "";
}

/* Further arguments of start_prefetch. They matter only where a shared address depends on the block's cluster. */
static const char *located_tiles_text(const Scribe *s)
{
    Text text = {.arena = s->arena};
    bool has_clusters = false;
    VEC_FOR (target, s->sheet->writer->plan->options->targets)
        has_clusters |= target->vendor == VENDOR_NVIDIA && target->has_tensor_copy;
    for (size_t i = 0; has_clusters && i < s->match->handles.count; i++) {
        const Variable *handle = s->match->handles.items[i];
        const char *name =
            handle->storage == STORAGE_SHARED ? stages_name(s->sheet->writer, handle) : s->first_names[i];
        if (name && (variable_is_shared(handle) || handle->type->kind == TYPE_POINTER))
            text_addf(&text, ", %s", name);
    }
    return text_string(&text);
}

/* The argument, with its parentheses, that says at run time whether the loop may run ahead. */
static const char *precondition_text(Sheet *sheet, const Ring *ring)
{
    const Plan *plan = sheet->writer->plan;
    Text text = {.arena = plan->arena};
    VEC_FOR (pipeline, plan->pipelines) {
        if (&pipeline->ring == ring && pipeline->needs_shape)
            text_add(&text, sheet_gate(sheet, true));
        if (&pipeline->ring == ring && pipeline->match.slice.bypasses.count && !pipeline->asks_driver)
            text_addf(&text, "%s%s", text.length ? " && " : "", sheet->writer->apart);
    }
    return text.length ? string_format(plan->arena, "(%s)", text.bytes) : "";
}

const Prefetch *prefetch_write(Sheet *sheet, const Ring *ring)
{
    Writer *writer = sheet->writer;
    Arena *arena = writer->plan->arena;
    Scribe s = {.sheet = sheet,
                .arena = arena,
                .subject = writer->plan->subject,
                .setup = {.arena = arena},
                .write_back = {.arena = arena}};
    VEC_FOR (pipeline, writer->plan->pipelines)
        s.match = &pipeline->ring == ring ? &pipeline->match : s.match;
    assert(s.match);
    s.first_names = ARENA_ARRAY(arena, const char *, s.match->handles.count + 1);
    writer->pipe = s.pipe = names_claim(&writer->names, "pipe");
    const char *name = names_claim(&writer->names, "prefetch");

    VEC_FOR (stmt, ring->loop->body->children)
        if (prefetch_hoists(sheet, stmt))
            text_addf(&s.setup, "%s\n", sheet_quote(sheet, stmt));
    text_addf(&s.setup, "copylift::pipeline<%s> %s%s;\n", sheet_stages(sheet), s.pipe, precondition_text(sheet, ring));
    const char *variables = write_variables(&s), *statements = statements_text(&s);
    const char *body = string_format(arena, "%s%s", bindings_text(&s, statements), statements);
    const char *lambda = string_format(arena, "%s\n%s%s\n%s.commit_stage();", variables, trip_text(&s, body),
                                       text_string(&s.write_back), s.pipe);
    Prefetch *prefetch = ARENA_NEW(arena, Prefetch);
    Text after = {.arena = arena};
    if (ring->bequeaths)
        text_add(&after, stage_copy_text(&s, "gather_last", s.match->bequeathed));
    for (size_t i = 0; i < s.match->handles.count; i++)
        if (is_named_only_after(s.subject, ring->loop, s.match->handles.items[i]))
            text_addf(&after, "%s%s", after.length ? "\n" : "", binding_text(&s, i));
    prefetch->after_loop = after.bytes;
    prefetch->in_loop = string_format(arena, "%s();%s", name, bindings_text(&s, NULL));
    prefetch->before_loop =
        string_format(arena, "%sauto %s = [&] {%s\n};\n%s%s%s.start_prefetch(%s%s);", text_string(&s.setup), name,
                      lines_indented(arena, lambda), stage_copy_text(&s, "spread_first", s.match->inherited),
                      ring->inherits ? "\n" : "", s.pipe, name, located_tiles_text(&s));
    return prefetch;
}
