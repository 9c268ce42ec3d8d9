#include "frontend/lower/statements.h"

#include "frontend/intrinsics/assembly.h"
#include "frontend/lower/build.h"
#include "frontend/lower/calls.h"
#include "frontend/lower/conditionals.h"
#include "frontend/lower/constants.h"
#include "frontend/lower/constexpr_if.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/hidden.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/objects.h"
#include "frontend/lower/places.h"
#include "frontend/lower/sequences.h"
#include "frontend/lower/switches.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/directives.h"
#include "frontend/parse/functions.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"
#include "frontend/preprocess/expand.h"
#include "frontend/preprocess/macros.h"

Stmt *open_statement(Lowering *l, StmtKind kind, Span span, bool is_source)
{
    Stmt *stmt = stmt_new(l, kind, span);
    stmt->is_source = is_source;
    VEC_PUSH(l->parser->scratch, l->open, stmt);
    return stmt;
}

void close_statement(Lowering *l)
{
    l->open.count--;
}

/* The tree leaves out what a macro drops, such as the condition of an assert under NDEBUG. */
static void mention_text_of(Lowering *l, Node *node)
{
    mention_all_in(l, node);
    File *file = node_locate(l->parser, node)->file;
    for (size_t i = file ? file_use_index(file, node->begin) : 0; file && i < file->uses.count; i++) {
        const MacroUse *use = file->uses.items[i];
        if (use->begin >= node->end)
            break;
        mention_tokens(l, file, use->begin, use->end);
    }
}

static void lower_jump(Lowering *l, Node *node)
{
    const bool is_continue = node->kind == CXCursor_ContinueStmt;
    const JumpTarget *target = l->frame->targets;
    while (target && is_continue && !target->takes_continue)
        target = target->outer;
    if (!target) {
        refuse_node(l, node, "a jump has no loop around it");
        return;
    }
    const Span span = node_span(l->parser, node);
    destroy_since(l, target->bindings, span);
    emit(l, is_continue && target->stmt->kind == STMT_LOOP ? STMT_CONTINUE : STMT_BREAK, span)->target = target->stmt;
}

static void lower_pieces(Lowering *l, Node *node)
{
    if (clang_isExpression(node->kind)) {
        lower_effects(l, node);
    } else if (node->kind == CXCursor_DeclStmt) {
        VEC_FOR (declaration, node->children)
            lower_declaration(l, declaration);
    } else if (node->kind == CXCursor_VarDecl) {
        lower_declaration(l, node);
    } else if (node->kind == CXCursor_ReturnStmt) {
        lower_return(l, node);
    } else if (node->kind == CXCursor_BreakStmt || node->kind == CXCursor_ContinueStmt) {
        lower_jump(l, node);
    } else if (node->kind == CXCursor_GCCAsmStmt) {
        lower_assembly(l, node);
    } else if (node->kind == CXCursor_GotoStmt || node->kind == CXCursor_LabelStmt ||
               node->kind == CXCursor_IndirectGotoStmt) {
        refuse_node(l, node, "it uses goto");
    } else if (node->kind != CXCursor_NullStmt) {
        const char *kind = take_string(l->parser->scratch, clang_getCursorKindSpelling(node->kind));
        refuse_node(l, node, string_format(l->arena, "a statement is not modelled (%s)", kind));
    }
    mention_text_of(l, node);
}

static void fill_simple(Lowering *l, Stmt *stmt, Node *node)
{
    Stmt *outer = redirect(l, stmt);
    lower_pieces(l, node);
    add_other_macro_definitions(l, stmt, node->file, stmt->span, NULL);
    redirect(l, outer);
}

/* The `init` or `step` of a loop. */
static Stmt *lower_part(Lowering *l, Node *node, Span span)
{
    if (!node)
        return NULL;
    Stmt *part = open_statement(l, STMT_SIMPLE, span, false);
    fill_simple(l, part, node);
    close_statement(l);
    return part;
}

Expr *lower_head(Lowering *l, Stmt *stmt, Node *const *nodes, size_t count, const Type *type)
{
    Node *last = nodes[count - 1];
    stmt->head = open_statement(l, STMT_BLOCK, node_span(l->parser, last), false);
    Stmt *outer = redirect(l, stmt->head);
    for (size_t i = 0; i + 1 < count; i++) {
        lower_pieces(l, nodes[i]);
        add_other_macro_definitions(l, stmt->head, nodes[i]->file, node_span(l->parser, nodes[i]), NULL);
    }
    Expr *condition = lower_as(l, last, type);
    mention_text_of(l, last);
    if (has_other_macro_definitions(l, last->file, stmt->head->span)) {
        condition = emit_temporary(l, condition, stmt->head->span);
        add_other_macro_definitions(l, stmt->head, last->file, stmt->head->span, condition->variable);
    }
    redirect(l, outer);
    close_statement(l);
    return condition;
}

/* Leaves the scope of a header or an unbraced body, where a destructor would have no block to run in. */
static void end_scope(Lowering *l, Node *node, const NameBinding *outer)
{
    for (const NameBinding *binding = l->frame->bindings; binding != outer; binding = binding->next)
        if (binding->is_destroyed)
            refuse_node(l, node, "an object with a destructor is declared outside braces");
    l->frame->bindings = outer;
}

static Stmt *lower_branch(Lowering *l, Node *node)
{
    const NameBinding *outer = l->frame->bindings;
    Stmt *stmt = lower_statement(l, node);
    end_scope(l, node, outer);
    return stmt;
}

/* Which of the parts between a header's semicolons are written. The tree leaves out the others. */
typedef struct {
    size_t semicolons;
    bool is_written[3];
} Header;

static Header read_header(Lowering *l, Node *node)
{
    Header header = {0};
    size_t at;
    const File *file = location_spelling(l->parser, clang_getRangeStart(clang_getCursorExtent(node->cursor)), &at);
    if (!file)
        return header;
    const Tokens *tokens = &file->tokens;
    while (at < tokens->count && !token_is(&tokens->items[at], "("))
        at++;
    const size_t close = token_closing(tokens, at);
    for (at++; at < close && header.semicolons < 3; at++) {
        if (token_is(&tokens->items[at], ";")) {
            header.semicolons++;
            continue;
        }
        header.is_written[header.semicolons] = true;
        if (token_nesting(&tokens->items[at]) > 0)
            at = token_closing(tokens, at);
    }
    return header;
}

/* How many of the children come before the first branch or the body. */
static size_t head_length(Lowering *l, Node *node)
{
    const bool has_init = node->children.items[0]->kind == CXCursor_DeclStmt || read_header(l, node).semicolons == 1;
    size_t count = has_init;
    if (count < node->children.count && node->children.items[count]->kind == CXCursor_VarDecl)
        count++;
    return count + 1;
}

static const Opaque *discarded_branch(Lowering *l, Node *branch)
{
    File *file = branch ? node_locate(l->parser, branch)->file : NULL;
    if (!file || !file->is_editable)
        return NULL;
    Tokens tokens = {0};
    size_t i = file_token_index(l->parser, file, branch->begin);
    for (; i < file->tokens.count && file->tokens.items[i].begin < branch->end; i++)
        VEC_PUSH(&l->parser->passing, tokens, file->tokens.items[i]);
    VEC_FOR (conditional, file->conditionals)
        if (branch->begin <= conditional->begin && conditional->end <= branch->end)
            VEC_PUSH(l->parser->scratch, l->frame->lowered_conditionals, conditional);
    return opaque_of_text(l, tokens, OPAQUE_DISCARDED, node_span(l->parser, branch));
}

static void lower_constexpr_if(Lowering *l, Stmt *stmt, Node *node, size_t head, bool holds)
{
    Node *condition = node->children.items[head - 1];
    Node *kept = node_child(node, holds ? head : head + 1), *dropped = node_child(node, holds ? head + 1 : head);
    stmt->head = open_statement(l, STMT_BLOCK, node_span(l->parser, condition), false);
    Stmt *outer = redirect(l, stmt->head);
    for (size_t i = 0; i + 1 < head; i++)
        lower_pieces(l, node->children.items[i]);
    mention_text_of(l, condition);
    redirect(l, outer);
    close_statement(l);
    Stmt *active = kept ? lower_branch(l, kept) : stmt_new(l, STMT_BLOCK, (Span){0});
    configure(l, stmt, active, discarded_branch(l, dropped));
    if (stmt->otherwise)
        stmt->otherwise->span = statement_span(l->parser, dropped);
    decide_constexpr_if(l, stmt, constants_in(l, condition));
    /* The runtime header's branches all keep one contract, so the others need no stand-in. */
    if (node->file && !node->file->is_editable) {
        stmt->is_configured = false;
        stmt->condition = expr_integer(l, type_bool(l->parser), 1);
    }
}

/* `constexpr` may come from a macro of its own. */
static bool is_constexpr_if(Lowering *l, Node *node)
{
    const Token *second = node_token(l->parser, node, 1);
    if (token_in(second, "( constexpr"))
        return token_is(second, "constexpr");
    const Macro *macro = macro_in_force(l->parser, second->text, l->end_order);
    return !macro || macro_expansion(l->parser, macro, l->end_order).count;
}

static void lower_if(Lowering *l, Stmt *stmt, Node *node)
{
    const size_t head = head_length(l, node);
    int64_t holds;
    if (node->children.count <= head || node->children.count > head + 2) {
        refuse_node(l, node, "the parts of an if statement cannot be told apart");
    } else if (is_constexpr_if(l, node) && node_evaluate(node->children.items[head - 1], &holds)) {
        lower_constexpr_if(l, stmt, node, head, holds);
    } else {
        stmt->condition = lower_head(l, stmt, node->children.items, head, type_bool(l->parser));
        stmt->body = lower_branch(l, node->children.items[head]);
        if (node->children.count > head + 1)
            stmt->otherwise = lower_branch(l, node->children.items[head + 1]);
    }
}

static void lower_loop_body(Lowering *l, Stmt *stmt, Node *body)
{
    const JumpTarget target = {stmt, true, l->frame->bindings, l->frame->targets};
    l->frame->targets = &target;
    stmt->body = lower_branch(l, body);
    l->frame->targets = target.outer;
}

static void lower_loop_condition(Lowering *l, Stmt *loop, Node *const *nodes, size_t count)
{
    loop->condition = lower_head(l, loop, nodes, count, type_bool(l->parser));
    loop->loop.condition_span = node_span(l->parser, nodes[0]);
}

static Span init_span(Lowering *l, Node *init)
{
    Span span = node_span(l->parser, init);
    if (span.exact && init->kind == CXCursor_DeclStmt) {
        const size_t semicolon = file_token_index(l->parser, init->file, span.end) - 1;
        span.exact = !init->last_use && semicolon > 0;
        span.end = span.exact ? init->file->tokens.items[semicolon - 1].end : span.end;
    }
    return span;
}

static void lower_for(Lowering *l, Stmt *loop, Node *node)
{
    Node *const *parts = node->children.items;
    const size_t declared = node_child_of_kind(node, CXCursor_VarDecl) != NULL,
                 count = node->children.count - 1 - declared;
    const Header header = count == 3 ? (Header){2, {true, true, true}} : read_header(l, node);
    if (header.semicolons != 2 || count != (size_t)header.is_written[0] + header.is_written[1] + header.is_written[2]) {
        refuse_node(l, node, "the parts of a for statement cannot be told apart");
        return;
    }
    if (header.is_written[0]) {
        loop->loop.init_span = init_span(l, *parts);
        loop->init = lower_part(l, *parts++, loop->loop.init_span);
    }
    loop->condition = expr_integer(l, type_bool(l->parser), 1);
    if (header.is_written[1]) {
        lower_loop_condition(l, loop, parts, 1 + declared);
        parts += 1 + declared;
    }
    if (header.is_written[2]) {
        loop->loop.step_span = node_span(l->parser, *parts);
        loop->step = lower_part(l, *parts, loop->loop.step_span);
    }
    lower_loop_body(l, loop, VEC_LAST(node->children));
}

static void lower_while(Lowering *l, Stmt *loop, Node *node)
{
    loop->loop.kind = LOOP_WHILE;
    lower_loop_condition(l, loop, node->children.items, node->children.count - 1);
    lower_loop_body(l, loop, VEC_LAST(node->children));
}

static void lower_do(Lowering *l, Stmt *stmt, Node *node)
{
    Node *condition = node_unwrapped(node->children.items[1]);
    int64_t value;
    const bool is_literal =
        condition->kind == CXCursor_IntegerLiteral || condition->kind == CXCursor_CXXBoolLiteralExpr;
    if (is_literal && node_evaluate(condition, &value) && !value && !constants_in(l, condition))
        stmt->kind = STMT_REGION;
    else
        stmt->loop.kind = LOOP_DO;
    lower_loop_body(l, stmt, node->children.items[0]);
    if (stmt->kind == STMT_LOOP)
        lower_loop_condition(l, stmt, node->children.items + 1, 1);
}

/* The element is declared in `head`, under a guard, since it does not exist after the last iteration. */
static void declare_element(Lowering *l, Stmt *loop, Node *declaration, Expr *address)
{
    loop->head = open_statement(l, STMT_BLOCK, node_span(l->parser, declaration), false);
    Stmt *outer = redirect(l, loop->head);
    Stmt *guard = emit(l, STMT_IF, loop->head->span);
    guard->condition = loop->condition;
    guard->body = stmt_new(l, STMT_BLOCK, guard->span);
    redirect(l, guard->body);
    const Place element = place_in_memory(address);
    const CXType type = clang_getCursorType(declaration->cursor);
    const Type *declared = type_of(l->parser, type);
    if (is_reference_type(type) && declared->element == element.type) {
        bind_reference(l, declaration, element, guard->span);
    } else if ((declared == element.type && declared->copies_bitwise) ||
               (type_is_scalar(declared) && type_is_scalar(element.type) && !is_reference_type(type))) {
        Variable *variable = variable_declared_by(l, declaration);
        emit_assign(l, variable, place_read(l, element), guard->span);
        bind_name(l, declaration->cursor, place_of_register(variable), variable);
    } else {
        refuse_node(l, declaration, "the element of a range is converted");
    }
    redirect(l, outer);
    close_statement(l);
}

static void lower_range_for(Lowering *l, Stmt *loop, Node *node)
{
    Node *range = node_child(node, 1);
    const Type *type = range ? node_type(l->parser, range) : NULL;
    if (node->children.count != 3 || !type || type->kind != TYPE_ARRAY || !type->element->size ||
        node->children.items[0]->kind != CXCursor_VarDecl || read_header(l, node).semicolons) {
        refuse_node(l, node, "a range-based for over anything but an array is not modelled");
        return;
    }
    const Type *index_type = type_integer(l->parser, 4, true);
    loop->loop.kind = LOOP_RANGE;
    loop->init = open_statement(l, STMT_SIMPLE, node_span(l->parser, range), false);
    Stmt *outer = redirect(l, loop->init);
    Expr *first = emit_temporary(l, place_decay(l, lower_place(l, range)), loop->init->span);
    Expr *index = emit_temporary(l, expr_integer(l, index_type, 0), loop->init->span);
    close_statement(l);
    Expr *count = expr_integer(l, index_type, type->size / type->element->size);
    count->constants = expr_type_constants(first);
    loop->condition = expr_binary(l, OP_LT, index, count);
    declare_element(l, loop, node->children.items[0], expr_index(l, first, index));
    loop->step = stmt_new(l, STMT_SIMPLE, (Span){0});
    redirect(l, loop->step);
    emit_assign(l, index->variable, expr_binary(l, OP_ADD, index, expr_integer(l, index_type, 1)), (Span){0});
    redirect(l, outer);
    lower_loop_body(l, loop, node->children.items[2]);
}

static void fill_compound(Lowering *l, Stmt *block, Node *node)
{
    const NameBinding *scope = l->frame->bindings;
    Stmt *outer = redirect(l, block);
    node_locate(l->parser, node);
    const unsigned begin = node->first_use ? node->first_use->end : node->begin + 1;
    const unsigned end = node->last_use ? node->last_use->begin : node->end - 1;
    lower_sequence(l, node->children, begin <= end ? node->file : NULL, begin, end);
    destroy_since(l, scope, block->span);
    redirect(l, outer);
    l->frame->bindings = scope;
}

typedef void Filler(Lowering *l, Stmt *stmt, Node *node);

static Filler *filler_for(const Node *node, StmtKind *kind)
{
    static const struct {
        enum CXCursorKind cursor;
        StmtKind kind;
        Filler *fill;
        size_t least_children;
    } table[] = {
        {CXCursor_CompoundStmt, STMT_BLOCK, fill_compound, 0},
        {CXCursor_IfStmt, STMT_IF, lower_if, 2},
        {CXCursor_ForStmt, STMT_LOOP, lower_for, 1},
        {CXCursor_WhileStmt, STMT_LOOP, lower_while, 2},
        {CXCursor_DoStmt, STMT_LOOP, lower_do, 2},
        {CXCursor_CXXForRangeStmt, STMT_LOOP, lower_range_for, 2},
        {CXCursor_SwitchStmt, STMT_REGION, lower_switch, 2},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (table[i].cursor == node->kind && node->children.count >= table[i].least_children) {
            *kind = table[i].kind;
            return table[i].fill;
        }
    *kind = STMT_SIMPLE;
    return fill_simple;
}

Stmt *lower_statement(Lowering *l, Node *node)
{
    while (node->kind == CXCursor_UnexposedStmt && node->children.count == 1)
        node = node->children.items[0];
    if (!enter(l, node))
        return stmt_new(l, STMT_SIMPLE, (Span){0});
    StmtKind kind;
    Filler *fill = filler_for(node, &kind);
    Stmt *stmt = open_statement(l, kind, statement_span(l->parser, node), true);
    if (stmt->span.exact) {
        directives_before(l->parser, node->file, stmt->span.begin, node->begin, &stmt->is_off, &stmt->hints);
        mention_tokens(l, node->file, stmt->span.begin, node->begin);
    }
    const NameBinding *scope = l->frame->bindings;
    fill(l, stmt, node);
    if (kind != STMT_SIMPLE)
        end_scope(l, node, scope);
    close_statement(l);
    leave(l);
    return stmt;
}

Stmt *lower_body(Lowering *l, Node *function)
{
    Node *body = function_body(function);
    const Node *unused = l->unused;
    l->unused = NULL;
    Stmt *block = open_statement(l, STMT_BLOCK, node_span(l->parser, body), true);
    Stmt *outer = redirect(l, block);
    if (function->kind == CXCursor_Constructor)
        initialise_members(l, function);
    fill_compound(l, block, body);
    destroy_since(l, l->frame->outer_bindings, block->span);
    check_conditionals(l, function);
    redirect(l, outer);
    close_statement(l);
    l->unused = unused;
    return block;
}
