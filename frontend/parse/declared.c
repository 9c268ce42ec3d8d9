/* Kernels that a unit declares and another defines: all that it shows of them is their launches. */
#include "frontend/lower/lower.h"

typedef struct {
    Parser *parser;
    Table by_symbol; /* to a Lowering */
    Table explained; /* the tokens that the tree shows to name one */
    Table names;     /* to any kernel so called */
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
    for (int i = clang_Cursor_getNumArguments(function); i > 0; i--)
        VEC_PUSH(parser->arena, kernel->parameters, NULL);
    VEC_PUSH(parser->arena, parser->unit->declared_kernels, kernel);
    Lowering *l = *slot = ARENA_NEW(parser->scratch, Lowering);
    *l = (Lowering){.parser = parser, .arena = parser->arena, .kernel = kernel, .definition = function};
    *table_name_slot(parser->scratch, &search->names, kernel->name) = kernel;
    return l;
}

static void visit_node(Search *search, Node *node)
{
    const bool is_use = node->kind == CXCursor_DeclRefExpr;
    const CXCursor function = is_use ? node_referenced(node) : node->cursor;
    /* A template's own text is explained by its instantiations, if it has any. */
    if (!is_declared_kernel(function) || (is_use && node_is_in_template(node)))
        return;
    Lowering *l = lowering_for(search, function);
    if (is_use)
        launches_add_use(l, node);
    size_t index;
    File *file = location_spelling(search->parser, clang_getCursorLocation(node->cursor), &index);
    if (file)
        *table_pointer_slot(search->parser->scratch, &search->explained, token_at(&file->tokens, index)) = l;
}

/* Any other token with the name, as in hidden code, may be a launch. A doubt about one kernel stands for all that
 * share its name. */
static void doubt_the_unexplained(const Search *search)
{
    VEC_FOR (file, search->parser->editable) {
        for (size_t i = 0; i < file->tokens.count; i++) {
            const Token *token = &file->tokens.items[i];
            Kernel *kernel = table_find_name(&search->names, token->text);
            if (kernel && !token->is_dead && !table_find_pointer(&search->explained, token))
                kernel->has_unseen_launches = true;
        }
    }
    VEC_FOR (kernel, search->parser->unit->declared_kernels)
        kernel->has_unseen_launches |= search->parser->error_spans.count || hidden_places(search->parser, kernel->name);
}

void declared_kernels_find(Parser *parser, Cursors declarations)
{
    Search search = {.parser = parser};
    VEC_FOR (declaration, declarations) {
        Node *root = tree_of(parser, declaration);
        for (Node *node = root; node; node = node_next(root, node))
            visit_node(&search, node);
    }
    doubt_the_unexplained(&search);
}
