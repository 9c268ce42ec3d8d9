#include "frontend/lower/sequences.h"

#include "frontend/lower/build.h"
#include "frontend/lower/conditionals.h"
#include "frontend/lower/hidden.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

static void append(Lowering *l, Stmt *stmt)
{
    VEC_PUSH(l->arena, l->block->children, stmt);
}

static void lower_empty_use(Lowering *l, const MacroUse *use)
{
    const Span span = file_span(l->parser, use->file, use->begin, use->end, true);
    mention_tokens(l, use->file, use->begin, use->end);
    if (use_is_only_pragmas(l->parser, use) || !has_other_macro_definitions(l, use->file, span))
        return;
    Stmt *stmt = open_statement(l, STMT_SIMPLE, span, true);
    add_other_macro_definitions(l, stmt, use->file, span, NULL);
    close_statement(l);
    append(l, stmt);
}

/* clang silently drops a statement that names something with an error in it. */
static void lower_gap(Lowering *l, File *file, unsigned begin, unsigned end, bool may_hold_rest)
{
    const Tokens *tokens = &file->tokens;
    size_t at = file_token_index(l->parser, file, begin);
    while ((at = token_next_compiled(tokens, at)) < tokens->count && tokens->items[at].begin < end) {
        const Token *token = &tokens->items[at];
        const MacroUse *use = file_use_at(file, token->begin);
        if (use && !use->expansion.count)
            lower_empty_use(l, use);
        else if (!token_in(token, "; _Pragma") && !may_hold_rest)
            refuse(l, l->parser->error_places.count ? KERNEL_HAS_ERRORS : KERNEL_UNSUPPORTED,
                   file_span(l->parser, file, token->begin, token->end, true),
                   "clang's tree leaves out some of its text");
        at = use ? file_token_index(l->parser, file, use->end) : token_is(token, "_Pragma") ? at + 4 : at + 1;
    }
}

/* How many statements from `first` on share macro uses, with a semicolon that the last use leaves empty. */
static size_t run_length(Lowering *l, Nodes statements, size_t first)
{
    size_t last = first;
    for (; last + 1 < statements.count; last++) {
        Node *node = node_locate(l->parser, statements.items[last]),
             *next = node_locate(l->parser, statements.items[last + 1]);
        if (!node->last_use || next->file != node->file)
            break;
        const size_t after = file_token_index(l->parser, node->file, node->end);
        const bool is_its_semicolon =
            next->kind == CXCursor_NullStmt && token_at(&node->file->tokens, after)->begin == next->begin;
        if (next->first_use != node->last_use && !is_its_semicolon)
            break;
    }
    return last - first + 1;
}

static Span run_span(Lowering *l, Node *const *run, size_t count)
{
    return count == 1 ? statement_span(l->parser, run[0]) : statements_span(l->parser, run[0], run[count - 1]);
}

static void lower_run(Lowering *l, Node *const *run, size_t count, Span span)
{
    Stmt *wrapper = count > 1 && span.exact ? open_statement(l, STMT_SIMPLE, span, true) : NULL;
    Stmt *outer = redirect(l, wrapper ? wrapper : l->block);
    for (size_t i = 0; i < count; i++) {
        Stmt *stmt = lower_statement(l, run[i]);
        append(l, stmt);
    }
    redirect(l, outer);
    if (!wrapper)
        return;
    directives_before(l->parser, run[0]->file, span.begin, span.begin, &wrapper->is_off, &wrapper->hints);
    close_statement(l);
    append(l, wrapper);
}

/* A directive may stand between a statement and its semicolon, which its own span then leaves out. */
static Span through_semicolon(Lowering *l, File *file, Span span)
{
    if (!file || span.exact || span.file != file->source)
        return span;
    const size_t after = file_token_index(l->parser, file, span.end);
    const Token *next = token_at(&file->tokens, token_next_compiled(&file->tokens, after));
    span.end = token_at(&file->tokens, after)->in_directive && token_is(next, ";") ? next->end : span.end;
    return span;
}

void lower_sequence(Lowering *l, Nodes statements, File *file, unsigned begin, unsigned end)
{
    if (!enter(l, NULL))
        return;
    if (file && !file->is_editable)
        file = NULL;
    const Span whole = {file ? file->source : NULL, begin, end, false};
    RaggedRun ragged = {0};
    bool is_cut_short = false; /* the last statement's extent ends early, as that of a fold expression does */
    for (size_t i = 0; !l->kernel->problem;) {
        const size_t count = i < statements.count ? run_length(l, statements, i) : 0;
        const Span span = count ? through_semicolon(l, file, run_span(l, statements.items + i, count))
                                : (Span){.begin = end, .end = end};
        if (file && count && span.file != file->source)
            refuse_node(l, statements.items[i], "a statement comes from another file");
        const Nodes rest = {.items = statements.items + i, .count = statements.count - i};
        const Conditional *conditional =
            file && !ragged.is_open ? next_conditional(l, file, rest, (Span){whole.file, begin, end, false}) : NULL;
        if (file)
            lower_gap(l, file, begin, conditional ? conditional->begin : span.begin, is_cut_short);
        if (conditional) {
            const Nodes inside = statements_within(l, rest, conditional);
            lower_conditional_text(l, inside, file, conditional);
            i += inside.count;
            begin = conditional->end;
            continue;
        }
        if (!ragged.is_open)
            ragged = (RaggedRun){.first = l->block->children.count, .scope = l->frame->bindings};
        if (count)
            lower_run(l, statements.items + i, count, span);
        if (file)
            ragged_run_extend(l, &ragged, file, whole, begin, (Nodes){.items = rest.items, .count = count}, span);
        if (!count)
            break;
        begin = span.end > begin ? span.end : begin;
        is_cut_short = !span.exact && !l->parser->error_places.count;
        i += count;
    }
    leave(l);
}
