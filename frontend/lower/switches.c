#include "frontend/lower/switches.h"

#include "frontend/lower/build.h"
#include "frontend/lower/expressions.h"
#include "frontend/lower/kernels.h"
#include "frontend/lower/sequences.h"
#include "frontend/lower/statements.h"
#include "frontend/lower/types.h"
#include "frontend/lower/variables.h"
#include "frontend/parse/spans.h"
#include "frontend/parse/syntax.h"

static bool is_label(const Node *node)
{
    return node->kind == CXCursor_CaseStmt || node->kind == CXCursor_DefaultStmt;
}

static Expr *either(Lowering *l, Expr *a, Expr *b)
{
    return a ? expr_binary(l, OP_OR, a, b) : b;
}

static Expr *case_matches(Lowering *l, Node *label, Expr *selector)
{
    if (label->children.count != 2)
        refuse_node(l, label, "a case range is not modelled");
    mention_all_in(l, label->children.items[0]);
    return expr_binary(l, OP_EQ, selector, lower_as(l, label->children.items[0], selector->type));
}

static Expr *no_case_matches(Lowering *l, Node *body, Expr *selector)
{
    Expr *any = NULL;
    VEC_FOR (child, body->children)
        for (Node *label = child; is_label(label); label = node_last_child(label))
            if (label->kind == CXCursor_CaseStmt)
                any = either(l, any, case_matches(l, label, selector));
    return any ? expr_unary(l, OP_NOT, any) : expr_integer(l, type_bool(l->parser), 1);
}

static bool ends_with_jump(const Node *node)
{
    while (node->kind == CXCursor_CompoundStmt && node->children.count)
        node = VEC_LAST(node->children);
    return node->kind == CXCursor_BreakStmt || node->kind == CXCursor_ReturnStmt || node->kind == CXCursor_ContinueStmt;
}

/* Another build may then lack the last jump. */
static bool ends_as_configured(const Stmt *stmt)
{
    while (stmt->kind == STMT_BLOCK && stmt->children.count)
        stmt = VEC_LAST(stmt->children);
    return stmt->is_configured;
}

/* The IFs of cases that fall into one another. */
typedef struct {
    Stmts branches;
    Expr *entered; /* holds if any of them runs */
} Chain;

/* A case's path condition says that none before it broke out, so a long row of them would be quadratic. Halves that
 * exclude each other keep it short. Returns the condition that any of the chains runs. */
static Expr *emit_chains(Lowering *l, const Chain *chains, size_t count, Stmt *block)
{
    enum { LONGEST_ROW = 16 };
    if (count > LONGEST_ROW) {
        Stmt *branch = stmt_new(l, STMT_IF, (Span){0});
        VEC_PUSH(l->arena, block->children, branch);
        branch->body = stmt_new(l, STMT_BLOCK, (Span){0});
        branch->otherwise = stmt_new(l, STMT_BLOCK, (Span){0});
        branch->condition = emit_chains(l, chains, count / 2, branch->body);
        return either(l, branch->condition, emit_chains(l, chains + count / 2, count - count / 2, branch->otherwise));
    }
    Expr *any = NULL;
    for (size_t i = 0; i < count; i++) {
        VEC_FOR (branch, chains[i].branches)
            VEC_PUSH(l->arena, block->children, branch);
        any = either(l, any, chains[i].entered);
    }
    return any;
}

/* Each run of statements after a label is an IF, entered by its own labels or by falling out of the run before. */
static void lower_cases(Lowering *l, Node *body, Expr *selector)
{
    Expr *entered = NULL;
    VEC(Chain) chains = {0};
    for (size_t i = 0; i < body->children.count;) {
        Node *first = body->children.items[i++];
        if (!is_label(first))
            refuse_node(l, first, "a switch has statements before its first label");
        if (!entered)
            VEC_PUSH(l->parser->scratch, chains, (Chain){0});
        for (; is_label(first); first = node_last_child(first))
            entered = either(l, entered,
                             first->kind == CXCursor_CaseStmt ? case_matches(l, first, selector)
                                                              : no_case_matches(l, body, selector));
        Nodes run = {0};
        VEC_PUSH(l->parser->scratch, run, first);
        for (; i < body->children.count && !is_label(body->children.items[i]); i++)
            VEC_PUSH(l->parser->scratch, run, body->children.items[i]);
        Stmt *branch = stmt_new(l, STMT_IF, (Span){0});
        VEC_PUSH(l->parser->scratch, VEC_LAST(chains).branches, branch);
        VEC_LAST(chains).entered = branch->condition = entered;
        branch->body = stmt_new(l, STMT_BLOCK, (Span){0});
        Stmt *outer = redirect(l, branch->body);
        const unsigned end =
            i < body->children.count ? node_locate(l->parser, body->children.items[i])->begin : body->end - 1;
        lower_sequence(l, run, body->first_use || body->last_use ? NULL : body->file,
                       node_locate(l->parser, first)->begin, end);
        redirect(l, outer);
        if (l->kernel->problem)
            return;
        if (ends_with_jump(VEC_LAST(run)) && !ends_as_configured(branch->body))
            entered = NULL;
    }
    emit_chains(l, chains.items, chains.count, l->block);
}

void lower_switch(Lowering *l, Stmt *region, Node *node)
{
    const size_t head = node->children.count - 1;
    Node *body = node_locate(l->parser, VEC_LAST(node->children));
    if (body->kind != CXCursor_CompoundStmt || !head) {
        refuse_node(l, node, "a switch without braces is not modelled");
        return;
    }
    Stmt holder = {0};
    Expr *selector =
        lower_head(l, &holder, node->children.items, head, node_type(l->parser, node->children.items[head - 1]));
    region->body = stmt_new(l, STMT_BLOCK, (Span){0});
    Stmt *outer = redirect(l, region->body);
    VEC_PUSH(l->arena, region->body->children, holder.head);
    selector = emit_temporary(l, selector, holder.head->span);
    const JumpTarget target = {region, false, l->frame->bindings, l->frame->targets};
    l->frame->targets = &target;
    lower_cases(l, body, selector);
    l->frame->targets = target.outer;
    redirect(l, outer);
}
