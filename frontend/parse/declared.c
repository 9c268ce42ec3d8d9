#include "frontend/parse/declared.h"

#include "frontend/parse/launches.h"
#include "frontend/parse/references.h"
#include "frontend/parse/syntax.h"
#include "frontend/parse/tokens.h"

typedef struct {
    Parser *parser;
    Table by_symbol; /* to a Lowering */
} Search;

const char *kernel_symbol(Parser *parser, CXCursor function)
{
    return take_string(parser->arena, clang_getCursorUSR(function));
}

static bool is_declared_kernel(CXCursor cursor)
{
    return (cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_FunctionTemplate) &&
           cursor_has_attribute(cursor, CXCursor_CUDAGlobalAttr) &&
           clang_Cursor_isNull(clang_getCursorDefinition(cursor));
}

static Lowering *lowering_for(Search *search, CXCursor function)
{
    Parser *parser = search->parser;
    const char *symbol = kernel_symbol(parser, function);
    Lowering **slot = (Lowering **)table_name_slot(parser->scratch, &search->by_symbol, symbol);
    if (*slot)
        return *slot;
    Kernel *kernel = ARENA_NEW(parser->arena, Kernel);
    *kernel = (Kernel){.name = string_copy(parser->arena, cursor_name(parser, function)), .symbol = symbol};
    VEC_PUSH(parser->arena, parser->unit->declared_kernels, kernel);
    Lowering *l = *slot = ARENA_NEW(parser->scratch, Lowering);
    *l = (Lowering){.parser = parser, .arena = parser->arena, .kernel = kernel, .definition = function};
    return l;
}

static void visit_node(Search *search, Node *node)
{
    /* A template's own text is explained by its instantiations, if it has any. */
    if (node->kind == CXCursor_DeclRefExpr && is_declared_kernel(node_referenced(node)) && !node_is_in_template(node))
        launches_add_use(lowering_for(search, node_referenced(node)), node);
}

void declared_kernels_find(Parser *parser, Cursors declarations)
{
    Search search = {.parser = parser};
    VEC_FOR (declaration, declarations) {
        Node *root = tree_of(parser, declaration);
        for (Node *node = root; node; node = node_next(root, node))
            visit_node(&search, node);
    }
}
