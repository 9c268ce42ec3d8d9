#include "frontend/lower/sequences.h"

#include "frontend/lower/build.h"
#include "frontend/lower/hidden.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/functions.h"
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
            refuse(l, l->parser->error_spans.count ? KERNEL_HAS_ERRORS : KERNEL_UNSUPPORTED,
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
    directives_before(l->parser, run[0]->file, span.begin, span.begin, &wrapper->is_off, &wrapper->steering);
    close_statement(l);
    append(l, wrapper);
}

static bool is_directive(const Tokens *tokens, size_t index, const char *names)
{
    return tokens->items[index].starts_directive && token_in(token_at(tokens, index + 1), names);
}

/* Whether the text could be whole statements, whichever way the conditionals inside it go. */
static bool holds_whole_statements(const Tokens *tokens, const Arm *arm)
{
    const Token *first = NULL, *last = NULL;
    int depth = 0;
    for (size_t i = arm->first; i < arm->end; i++) {
        const Token *token = &tokens->items[i];
        if (token->in_directive || token->is_dead)
            continue;
        if ((depth += token_nesting(token)) < 0 || (depth == 0 && token_in(token, "case default")))
            return false;
        first = first ? first : token;
        last = token;
    }
    return !first || (depth == 0 && !token_is(first, "else") && token_in(last, "; }"));
}

static bool has_whole_arms(const File *file, const Conditional *conditional)
{
    VEC_FOR (arm, conditional->arms)
        if (!holds_whole_statements(&file->tokens, &arm))
            return false;
    return true;
}

/* An edit then takes in all of the conditional, or leaves it alone. */
static bool is_settled_operand(const File *file, const Conditional *conditional)
{
    VEC_FOR (arm, conditional->arms) {
        int depth = 0;
        for (const Token *token = file->tokens.items + arm.first; token < file->tokens.items + arm.end; token++)
            if (!token->in_directive && ((depth += token_nesting(token)) < 0 || token_is(token, ";")))
                return false;
        if (depth)
            return false;
    }
    return conditional->is_settled;
}

/* Each use of the macro then stands for its hidden definitions too. */
static bool is_also_defined_in_active_arm(Lowering *l, const File *file, const Conditional *conditional,
                                          size_t directive)
{
    if (!is_directive(&file->tokens, directive, "define"))
        return false;
    for (const Macro *macro = macros_named(l->parser, token_at(&file->tokens, directive + 2)->text); macro;
         macro = macro->next)
        if (!macro->is_hidden && macro->span.file == file->source && conditional->begin < macro->span.begin &&
            macro->span.begin < conditional->end)
            return true;
    return false;
}

static Tokens hidden_arms(Lowering *l, File *file, const Conditional *conditional, Span span)
{
    Tokens text = {0};
    VEC_FOR (arm, conditional->arms) {
        if (arm.is_active || arm.is_dead)
            continue;
        if (!holds_whole_statements(&file->tokens, &arm))
            refuse(l, KERNEL_UNSUPPORTED, span, "#if hides less than whole statements");
        for (size_t i = arm.first; i < arm.end; i++) {
            if (file->tokens.items[i].is_dead)
                continue;
            if (is_directive(&file->tokens, i, "define undef include include_next") &&
                !is_also_defined_in_active_arm(l, file, conditional, i))
                refuse(l, KERNEL_UNSUPPORTED, span, "#if hides a #define, #undef or #include");
            VEC_PUSH(&l->parser->passing, text, file->tokens.items[i]);
        }
    }
    return text;
}

static bool has_name(const Tokens *tokens, const char *name)
{
    VEC_FOR (token, *tokens)
        if (token_is(&token, name))
            return true;
    return false;
}

/* Each arm may declare the same name in its own way. An integer constant, or a register of one type, can stand for
 * them all. */
static void check_shared_names(Lowering *l, const Stmt *active, const NameBinding *outer, const Tokens *hidden,
                               Span span)
{
    for (const NameBinding *binding = l->frame->bindings; binding != outer; binding = binding->next) {
        Variable *variable = binding->variable;
        if (binding->is_destroyed)
            refuse(l, KERNEL_UNSUPPORTED, span, "an object with a destructor is declared under #if");
        if (!has_name(hidden, binding->name))
            continue;
        if (!variable->is_constexpr || !type_is_integral(variable->type)) {
            if (!hidden_text_declares_alike(l, hidden, binding))
                refuse_for_other_builds(l, span,
                                        string_format(l->arena, "the arms of an #if each declare '%s'", binding->name));
            continue;
        }
        local_of(variable)->value_constants |= CONSTANT_UNNAMED;
        VEC_FOR (piece, variable->declaration->children)
            if (piece->kind == STMT_ASSIGN && piece->variable == variable)
                piece->value->constants |= CONSTANT_UNNAMED;
    }
    VEC_FOR (stmt, active->children)
        if (stmt->declares_other && (has_name(hidden, "typedef") || has_name(hidden, "using") ||
                                     has_name(hidden, "struct") || has_name(hidden, "enum")))
            refuse_for_other_builds(l, span, "the arms of an #if each declare a type");
}

/* `#if 1`, `#else` after `#if 0`, or an arm that pinned macros choose. */
static bool is_always_active(const File *file, const Conditional *conditional)
{
    if (conditional->is_pinned)
        return true;
    VEC_FOR (arm, conditional->arms) {
        const Token *name = token_at(&file->tokens, arm.directive + 1);
        if (!arm.is_dead)
            return token_is(name, "else") || (arm.first == arm.directive + 3 && token_in(name + 1, "1 true"));
    }
    return true;
}

static void lower_active_arm(Lowering *l, Nodes statements, File *file, const Conditional *conditional, Span span)
{
    VEC_FOR (arm, conditional->arms) {
        if (!arm.is_active)
            continue;
        const unsigned begin = file->tokens.items[arm.first - 1].end, end = file->tokens.items[arm.end].begin;
        if (statements.count && statement_span(l->parser, VEC_LAST(statements)).end > end)
            refuse(l, KERNEL_UNSUPPORTED, span, "#if stands around less than whole statements");
        lower_sequence(l, statements, file, begin, end);
    }
}

/* The other arms run in no device pass that this parse stands for, but they must still compile. */
static void lower_settled(Lowering *l, Nodes statements, File *file, const Conditional *conditional, Span span)
{
    const NameBinding *scope = l->frame->bindings;
    Stmt *branch = open_statement(l, STMT_IF, span, true);
    Stmt *active = stmt_new(l, STMT_BLOCK, (Span){0});
    Stmt *outer = redirect(l, active);
    mention_tokens(l, file, span.begin, span.end);
    lower_active_arm(l, statements, file, conditional, span);
    redirect(l, outer);
    for (const NameBinding *binding = l->frame->bindings; binding != scope; binding = binding->next)
        if (binding->is_destroyed || variable_is_shared(binding->variable))
            refuse_for_other_builds(l, span, string_format(l->arena, "'%s' is declared under #if", binding->name));
    configure(l, branch, active, NULL);
    branch->is_settled = true;
    branch->condition = expr_integer(l, type_bool(l->parser), 1);
    directives_before(l->parser, file, span.begin, span.begin, &branch->is_off, &branch->steering);
    close_statement(l);
    append(l, branch);
}

static void lower_conditional_text(Lowering *l, Nodes statements, File *file, const Conditional *conditional)
{
    const Span span = file_span(l->parser, file, conditional->begin, conditional->end, true);
    VEC_PUSH(l->parser->scratch, l->lowered_conditionals, conditional);
    if (is_always_active(file, conditional)) {
        lower_active_arm(l, statements, file, conditional, span);
        return;
    }
    if (conditional->is_settled && has_whole_arms(file, conditional)) {
        lower_settled(l, statements, file, conditional, span);
        return;
    }
    const NameBinding *scope = l->frame->bindings;
    Stmt *branch = open_statement(l, STMT_IF, span, true);
    const Tokens hidden = hidden_arms(l, file, conditional, span);
    Opaque *other = opaque_of_text(l, hidden, OPAQUE_HIDDEN, span);
    Stmt *active = stmt_new(l, STMT_BLOCK, (Span){0});
    Stmt *outer = redirect(l, active);
    lower_active_arm(l, statements, file, conditional, span);
    redirect(l, outer);
    check_shared_names(l, active, scope, &hidden, span);
    for (const NameBinding *binding = l->frame->bindings; other && binding != scope; binding = binding->next)
        if (has_name(&hidden, binding->name))
            VEC_PUSH(l->arena, other->clobbers, binding->variable);
    configure(l, branch, active, other);
    directives_before(l->parser, file, span.begin, span.begin, &branch->is_off, &branch->steering);
    close_statement(l);
    append(l, branch);
}

static const Conditional *next_conditional(const File *file, unsigned begin, unsigned end)
{
    VEC_FOR (conditional, file->conditionals)
        if (!conditional->is_harmless && conditional->begin >= begin && conditional->begin < end)
            return conditional;
    return NULL;
}

void lower_sequence(Lowering *l, Nodes statements, File *file, unsigned begin, unsigned end)
{
    if (!enter(l, NULL))
        return;
    if (file && !file->is_editable)
        file = NULL;
    bool is_cut_short = false; /* the last statement's extent ends early, as that of a fold expression does */
    for (size_t i = 0; !l->kernel->problem;) {
        const size_t count = i < statements.count ? run_length(l, statements, i) : 0;
        const Span span = count ? run_span(l, statements.items + i, count) : (Span){.begin = end};
        if (file && count && span.file != file->source)
            refuse_node(l, statements.items[i], "a statement comes from another file");
        const Conditional *conditional = file ? next_conditional(file, begin, span.begin) : NULL;
        if (file)
            lower_gap(l, file, begin, conditional ? conditional->begin : span.begin, is_cut_short);
        if (conditional) {
            Nodes inside = {.items = statements.items + i};
            for (; i < statements.count && node_locate(l->parser, statements.items[i])->begin < conditional->end; i++)
                inside.count++;
            if (conditional->end > end)
                break;
            lower_conditional_text(l, inside, file, conditional);
            begin = conditional->end;
        } else if (count) {
            lower_run(l, statements.items + i, count, span);
            begin = span.end > begin ? span.end : begin;
            is_cut_short = !span.exact && !l->parser->error_spans.count;
            i += count;
        } else {
            break;
        }
    }
    leave(l);
}

/* A lambda or a method of a local class is checked when it is inlined. */
static bool is_in_inner_function(Lowering *l, Node *function, const Conditional *conditional)
{
    for (Node *node = node_next(function, function); node; node = node_next(function, node)) {
        if (node->kind != CXCursor_LambdaExpr && !cursor_is_function(node->cursor))
            continue;
        Node *body = function_body(node);
        if (body && node_locate(l->parser, body)->begin < conditional->begin && conditional->end < body->end)
            return true;
    }
    return false;
}

/* Words before a function's name that change neither what it does nor who can call it. */
static bool holds_only_qualifiers(const File *file, const Conditional *conditional)
{
    const Tokens *tokens = &file->tokens;
    VEC_FOR (arm, conditional->arms) {
        for (size_t i = arm.first; i < arm.end; i++) {
            const Token *token = &tokens->items[i];
            if (token_is(token, "__launch_bounds__"))
                i = token_closing(tokens, i + 1);
            else if (!token_in(token, "__host__ __device__ __forceinline__ __noinline__ __inline__ inline"))
                return false;
        }
    }
    return true;
}

void check_conditionals(Lowering *l, Node *function)
{
    File *file = node_locate(l->parser, function)->file;
    if (!file || !file->is_editable)
        return;
    const Span own = l->frame->function->span;
    VEC_FOR (conditional, file->conditionals) {
        const bool overlaps = conditional->begin < own.end && own.begin < conditional->end;
        const bool surrounds = conditional->begin <= own.begin && own.end <= conditional->end;
        if (!overlaps || surrounds || conditional->is_harmless || VEC_HAS(l->lowered_conditionals, conditional) ||
            is_in_inner_function(l, function, conditional))
            continue;
        if (holds_only_qualifiers(file, conditional)) {
            ((Function *)l->frame->function)->can_be_copied = false;
            continue;
        }
        if (is_settled_operand(file, conditional) && own.begin < conditional->begin && conditional->end < own.end) {
            mention_tokens(l, file, conditional->begin, conditional->end);
            continue;
        }
        refuse_for_other_builds(l, file_span(l->parser, file, conditional->begin, conditional->end, true),
                                "#if stands around less than whole statements");
    }
}
