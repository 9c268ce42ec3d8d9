#include "frontend/lower/conditionals.h"

#include "frontend/lower/build.h"
#include "frontend/lower/build_conditions.h"
#include "frontend/lower/hidden.h"
#include "frontend/lower/hidden_calls.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/sequences.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/homonyms.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/macros.h"

/* ---- Conditionals around whole statements ---- */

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
        if (!macro->is_hidden && !macro->is_undefinition && macro->span.file == file->source &&
            conditional->begin < macro->span.begin && macro->span.begin < conditional->end)
            return true;
    return false;
}

static Tokens hidden_arms(Lowering *l, File *file, const Conditional *conditional, Span span)
{
    Tokens text = {0};
    VEC_FOR (arm, conditional->arms) {
        if (arm.is_active || arm.is_dead)
            continue;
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

/* An alias of a number type is like one outside the kernel: no proof may rest on it, and nothing else changes. */
static bool declares_more_than_numbers(const Tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++) {
        const Token *token = &tokens->items[i];
        if (token_in(token, "struct class union enum"))
            return true;
        if (!token_in(token, "typedef using"))
            continue;
        size_t at = i + (token_is(token, "using") && token_is(token_at(tokens, i + 2), "=") ? 3 : 1);
        const size_t type = at;
        while (names_number_type(token_at(tokens, at)) ||
               token_in(token_at(tokens, at), "char short int long signed unsigned float double"))
            at++;
        if (at == type || !token_is(token_at(tokens, at + token_is(token, "typedef")), ";"))
            return true;
    }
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
                doubt_other_builds(l, span,
                                   string_format(l->arena, "the arms of an #if each declare '%s'", binding->name));
            continue;
        }
        local_of(variable)->value_constants |= CONSTANT_UNNAMED;
        VEC_FOR (piece, variable->declaration->children)
            if (piece->kind == STMT_ASSIGN && piece->variable == variable)
                piece->value->constants |= CONSTANT_UNNAMED;
    }
    VEC_FOR (stmt, active->children)
        if (stmt->declares_other && declares_more_than_numbers(hidden))
            doubt_other_builds(l, span, "the arms of an #if each declare a type");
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

static void lower_active_arm(Lowering *l, Nodes statements, File *file, const Conditional *conditional)
{
    VEC_FOR (arm, conditional->arms) {
        if (!arm.is_active)
            continue;
        const unsigned begin = file->tokens.items[arm.first - 1].end, end = file->tokens.items[arm.end].begin;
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
    lower_active_arm(l, statements, file, conditional);
    redirect(l, outer);
    for (const NameBinding *binding = l->frame->bindings; binding != scope; binding = binding->next)
        if (binding->is_destroyed || variable_is_shared(binding->variable))
            doubt_other_builds(l, span, string_format(l->arena, "'%s' is declared under #if", binding->name));
    configure(l, branch, active, NULL);
    branch->is_settled = true;
    branch->condition = expr_integer(l, type_bool(l->parser), 1);
    directives_before(l->parser, file, span.begin, span.begin, &branch->is_off, &branch->hints);
    close_statement(l);
    VEC_PUSH(l->arena, l->block->children, branch);
}

static void finish_branch(Lowering *l, Stmt *branch, Stmt *active, Opaque *other, const NameBinding *scope,
                          const Tokens *hidden)
{
    const Span span = branch->span;
    check_shared_names(l, active, scope, hidden, span);
    for (const NameBinding *binding = l->frame->bindings; other && binding != scope; binding = binding->next)
        if (has_name(hidden, binding->name) && binding->variable->storage <= STORAGE_LOCAL)
            VEC_PUSH(l->arena, other->clobbers, binding->variable);
    configure(l, branch, active, other);
    directives_before(l->parser, editable_file_of(l->parser, span.file), span.begin, span.begin, &branch->is_off,
                      &branch->hints);
    close_statement(l);
    VEC_PUSH(l->arena, l->block->children, branch);
}

static bool ends_with_return(const Tokens *tokens, const Arm *arm)
{
    const Token *first = tokens->items + arm->first, *end = tokens->items + arm->end;
    for (const Token *token = first; token < end; token++)
        if (token->in_directive)
            return false;
    return end - first >= 2 && token_is(end - 2, "return") && token_is(end - 1, ";") &&
           (end - first == 2 || token_in(end - 3, "; }"));
}

/* `#if` unsupported, complain and `return;`, before the kernel has any shared memory. Such a build runs nothing that a
 * rewrite changes, so what the arm does is no matter. */
static bool only_hides_exits(const Lowering *l, const File *file, const Conditional *conditional)
{
    VEC_FOR (variable, l->kernel->variables)
        if (variable_is_shared(variable))
            return false;
    VEC_FOR (arm, conditional->arms)
        if (!arm.is_active && !arm.is_dead && arm.first < arm.end && !ends_with_return(&file->tokens, &arm))
            return false;
    return !l->frame->call && l->open.count == 2; /* the kernel's body, and this */
}

void lower_conditional_text(Lowering *l, Nodes statements, File *file, const Conditional *conditional)
{
    const Span span = file_span(l->parser, file, conditional->begin, conditional->end, true);
    VEC_PUSH(l->parser->scratch, l->frame->lowered_conditionals, conditional);
    if (is_always_active(file, conditional)) {
        lower_active_arm(l, statements, file, conditional);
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
    if (other && only_hides_exits(l, file, conditional))
        *other = (Opaque){.kind = other->kind, .what = other->what, .may_add_shared = other->may_add_shared};
    Stmt *active = stmt_new(l, STMT_BLOCK, (Span){0});
    Stmt *outer = redirect(l, active);
    lower_active_arm(l, statements, file, conditional);
    redirect(l, outer);
    finish_branch(l, branch, active, other, scope, &hidden);
    let_gate_test_conditional(l, branch, file, conditional);
}

Nodes statements_within(Lowering *l, Nodes statements, const Conditional *conditional)
{
    Nodes inside = {.items = statements.items};
    while (inside.count < statements.count &&
           node_locate(l->parser, statements.items[inside.count])->begin < conditional->end)
        inside.count++;
    return inside;
}

static bool is_around_whole_statements(Lowering *l, const File *file, Nodes statements, const Conditional *conditional)
{
    const Nodes inside = statements_within(l, statements, conditional);
    const unsigned end = inside.count ? statement_span(l->parser, VEC_LAST(inside)).end : 0;
    VEC_FOR (arm, conditional->arms)
        if (arm.is_active ? end > file->tokens.items[arm.end].begin
                          : !arm.is_dead && !holds_whole_statements(&file->tokens, &arm))
            return false;
    return true;
}

const Conditional *next_conditional(Lowering *l, const File *file, Nodes statements, Span text)
{
    if (l->frame->other_builds == OTHER_BUILDS_ONLY_COMPUTE)
        return NULL;
    VEC_FOR (conditional, file->conditionals) {
        if (conditional->is_harmless || conditional->begin < text.begin)
            continue;
        const bool is_first =
            !statements.count || conditional->begin < node_locate(l->parser, statements.items[0])->begin;
        return is_first && conditional->end <= text.end && is_around_whole_statements(l, file, statements, conditional)
                   ? conditional
                   : NULL;
    }
    return NULL;
}

/* ---- Ragged conditionals ---- */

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

/* How deep in brackets an arm ends, and the least that it gets to. */
typedef struct {
    int net, least;
} Nesting;

static Nesting nesting_of(const Tokens *tokens, const Arm *arm)
{
    Nesting nesting = {0};
    for (const Token *token = tokens->items + arm->first; token < tokens->items + arm->end; token++) {
        nesting.net += token->in_directive || token->is_dead ? 0 : token_nesting(token);
        nesting.least = nesting.net < nesting.least ? nesting.net : nesting.least;
    }
    return nesting;
}

/* True if every build has the same blocks around the conditional. */
static bool arms_nest_alike(const File *file, const Conditional *conditional)
{
    const bool has_else = token_is(token_at(&file->tokens, VEC_LAST(conditional->arms).directive + 1), "else");
    const Nesting first = has_else ? nesting_of(&file->tokens, &VEC_LAST(conditional->arms)) : (Nesting){0};
    VEC_FOR (arm, conditional->arms) {
        const Nesting own = nesting_of(&file->tokens, &arm);
        if (!arm.is_dead && (own.net != first.net || own.least != first.least))
            return false;
    }
    return true;
}

/* An `else` or a label ties it to statements before it, so it is left to the statement around them all. */
static bool reaches_back(const File *file, const Conditional *conditional)
{
    VEC_FOR (arm, conditional->arms) {
        int depth = 0;
        for (size_t i = arm.first; i < arm.end && !arm.is_dead; i++) {
            const Token *token = &file->tokens.items[i];
            depth += token->in_directive ? 0 : token_nesting(token);
            if (!token->in_directive && depth <= 0 &&
                (token_in(token, "case default") || (i == arm.first && token_is(token, "else"))))
                return true;
        }
    }
    return false;
}

static bool is_left_over(Lowering *l, const Conditional *conditional, Nodes statements)
{
    if (conditional->is_harmless || VEC_HAS(l->frame->lowered_conditionals, conditional))
        return false;
    VEC_FOR (statement, statements)
        if (is_in_inner_function(l, statement, conditional))
            return false;
    return true;
}

static void forbid_edits(Stmt *stmt, const Stmt *call)
{
    if (!stmt || stmt->call != call)
        return;
    stmt->span.exact = false;
    if (stmt->kind == STMT_CALL)
        stmt->callee.name_span.exact = stmt->callee.chooser_span.exact = false;
    Stmt *const parts[] = {stmt->init, stmt->head, stmt->body, stmt->otherwise, stmt->step};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        forbid_edits(parts[i], call);
    VEC_FOR (child, stmt->children)
        forbid_edits(child, call);
}

/* In other builds, any of the run's text may be compiled. */
static void close_ragged_run(Lowering *l, const RaggedRun *run, File *file)
{
    Stmt *branch = open_statement(l, STMT_IF, run->span, true), *active = stmt_new(l, STMT_BLOCK, (Span){0});
    for (size_t i = run->first; i < l->block->children.count; i++) {
        Stmt *stmt = l->block->children.items[i];
        forbid_edits(stmt, l->frame->call);
        VEC_PUSH(l->arena, active->children, stmt);
        VEC_FOR (variable, stmt->mentions)
            mention(l, variable);
    }
    l->block->children.count = run->first;
    Tokens text = {0};
    for (size_t i = file_token_index(l->parser, file, run->span.begin);
         i < file->tokens.count && file->tokens.items[i].begin < run->span.end; i++)
        VEC_PUSH(&l->parser->passing, text, file->tokens.items[i]);
    const NameBinding *bindings = l->frame->bindings;
    l->frame->bindings = run->scope;
    Opaque *other = opaque_of_text(l, text, OPAQUE_HIDDEN, run->span);
    l->frame->bindings = bindings;
    finish_branch(l, branch, active, other, run->scope, &text);
    let_gate_test_hidden_text(l, branch, (Spans){.items = &branch->span, .count = 1});
}

void ragged_run_extend(Lowering *l, RaggedRun *run, File *file, Span sequence, unsigned gap, Nodes lowered, Span span)
{
    if (l->frame->other_builds == OTHER_BUILDS_ONLY_COMPUTE)
        return;
    VEC_FOR (conditional, file->conditionals) {
        const Span own = {file->source, conditional->begin, conditional->end, true};
        const bool is_inside = span.begin < own.begin && own.end < span.end;
        if (own.begin < gap || own.begin >= span.end || !span_contains(sequence, own) ||
            !is_left_over(l, conditional, lowered) || !arms_nest_alike(file, conditional) ||
            (is_inside ? is_settled_operand(file, conditional) : reaches_back(file, conditional)))
            continue;
        hidden_arms(l, file, conditional, own);
        VEC_PUSH(l->parser->scratch, l->frame->lowered_conditionals, conditional);
        if (!run->span.file)
            run->span = (Span){file->source, own.begin < span.begin ? own.begin : span.begin, own.end, true};
        run->span.end = own.end > run->span.end ? own.end : run->span.end;
    }
    if (!run->span.file)
        return;
    /* An arm may end with `if (...)`, so the statement after the conditional is part of the run. */
    run->is_open = lowered.count && span.end < run->span.end;
    if (run->is_open)
        return;
    run->span.end = lowered.count ? span.end : run->span.end;
    run->span.exact = span.exact || !lowered.count;
    close_ragged_run(l, run, file);
}

/* ---- Whole functions ---- */

void doubt_other_builds(Lowering *l, Span span, const char *why)
{
    if (l->frame->call && !l->frame->function->is_lambda)
        l->frame->other_builds = OTHER_BUILDS_UNKNOWN;
    else
        refuse_for_other_builds(l, span, why);
}

/* `#ifdef DEBUG`, `, int *log`, `#endif`: code that all builds compile cannot use such a parameter. */
static bool only_adds_parameters(Lowering *l, const File *file, const Conditional *conditional)
{
    const Span parameters = l->frame->function->parameters_span;
    const Arm *arm = &conditional->arms.items[0];
    if (conditional->arms.count > 1 || arm->first == arm->end || !parameters.file ||
        conditional->begin < parameters.begin || conditional->end > parameters.end ||
        !(token_is(&file->tokens.items[arm->first], ",") || token_is(&file->tokens.items[arm->end - 1], ",")))
        return false;
    /* Unless it hides something from outside. */
    for (size_t i = arm->first; i < arm->end; i++)
        if (name_is_declared_outside(l->parser, file->tokens.items[i].text) &&
            (i + 1 == arm->end || token_in(&file->tokens.items[i + 1], ", [")))
            return false;
    return true;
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
    if (!file || !file->is_editable || l->frame->other_builds == OTHER_BUILDS_ONLY_COMPUTE)
        return;
    const Span own = l->frame->function->span;
    VEC_FOR (conditional, file->conditionals) {
        const bool overlaps = conditional->begin < own.end && own.begin < conditional->end;
        const bool surrounds = conditional->begin <= own.begin && own.end <= conditional->end;
        if (!overlaps || surrounds || conditional->is_harmless ||
            VEC_HAS(l->frame->lowered_conditionals, conditional) || is_in_inner_function(l, function, conditional))
            continue;
        if (holds_only_qualifiers(file, conditional)) {
            ((Function *)l->frame->function)->can_be_copied = false;
            continue;
        }
        if (!l->frame->call && only_adds_parameters(l, file, conditional)) {
            ((Function *)l->frame->function)->has_attributes_elsewhere = true;
            continue;
        }
        if (is_settled_operand(file, conditional) && own.begin < conditional->begin && conditional->end < own.end) {
            mention_tokens(l, file, conditional->begin, conditional->end);
            continue;
        }
        doubt_other_builds(l, file_span(l->parser, file, conditional->begin, conditional->end, true),
                           "#if stands around less than whole statements");
    }
}
