/* Edit templates: a finished plan as edits, one set for the kernel and one for each inlined call that changes.
 *
 * Their code still has placeholders, so that those of several instantiations can be compared and share one text. */
#pragma once

#include "rewriter/source/editor.h"

/* What a helper is copied for. */
typedef enum { HELPER_COPIES, HELPER_LOADS_AHEAD, HELPER_TAKES, HELPER_READS } HelperRole;

typedef struct {
    const Function *function;
    const Stmt *call; /* NULL for the kernel */
    CodeEdits edits;
    bool changes_signature;
    HelperRole role;
} EditTemplate;

/* A kernel's gate names a function that is defined after it. */
typedef struct {
    const Function *function, *kernel;
} ForwardDeclaration;

typedef VEC(ForwardDeclaration) ForwardDeclarations;

typedef struct {
    VEC(EditTemplate) functions; /* callees before their callers; the kernel's is last */
    CodeEdits elsewhere;         /* outside any of those functions, or right for all of their callers */
    ForwardDeclarations declarations;
    bool needs_tensor_header;
} EditTemplates;
