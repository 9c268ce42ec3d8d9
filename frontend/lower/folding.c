#include "frontend/lower/folding.h"

#include "frontend/lower/build.h"
#include "frontend/lower/types.h"
#include "frontend/parse/syntax.h"

enum { LONG_NODES = 3000, MOST_DEPTH = 16 };

/* With those of the user's functions that it names, each time that it does. */
static size_t count_nodes(Parser *parser, Node *root, unsigned depth)
{
    size_t count = 0;
    for (const Node *node = root; node && count < LONG_NODES; node = node_next(root, node), count++) {
        if (node->kind != CXCursor_DeclRefExpr || depth == MOST_DEPTH || !cursor_is_function(node_referenced(node)))
            continue;
        const CXCursor definition = clang_getCursorDefinition(node_referenced(node));
        if (!clang_Cursor_isNull(definition) && cursor_is_users(parser, definition))
            count += count_nodes(parser, tree_of(parser, definition), depth + 1);
    }
    return count;
}

Expr *fold_long_constant(Lowering *l, Node *initializer)
{
    const Type *type = node_type(l->parser, initializer);
    int64_t value;
    if (!type_is_integral(type) || count_nodes(l->parser, initializer, 0) < LONG_NODES ||
        !node_evaluate(initializer, &value))
        return NULL;
    Expr *constant = expr_integer(l, type, value);
    constant->constants = CONSTANT_UNNAMED; /* what the function depends on is not followed */
    return constant;
}
