/* What the frontend knows about one translation unit's text: files, tokens, conditionals and macros.
 *
 * libclang shows the tree after preprocessing and says little about how the text became that tree. Edits need to
 * know, so the frontend keeps the raw tokens and repeats the expansion of each macro use in an editable file. */
#pragma once

#include "core/support/table.h"
#include "core/support/text.h"
#include "frontend/frontend.h"

#include <clang-c/Index.h>

typedef struct File File;
typedef struct Macro Macro;
typedef struct Node Node;

/* The macros that a token came out of, innermost first. An argument keeps the origin of its own text. */
typedef struct Origin {
    const Macro *macro;
    const struct Origin *outer;
} Origin;

typedef struct {
    const char *text;
    CXTokenKind kind;
    File *file; /* where it is spelled; NULL on the command line, or if it was made by # or ## */
    unsigned begin, end;
    const Origin *origin;
    bool in_directive, starts_directive;
    bool is_skipped;   /* a conditional leaves it out of this parse */
    bool starts_skip;  /* it is the # of the directive at which the preprocessor began to skip */
    bool is_dead;      /* and out of every other: it stands under `#if 0` */
    bool is_elsewhere; /* skipped by a settled conditional */
    bool is_pasted;    /* made by # or ## */
    bool is_resolved;  /* an identifier whose meaning the tree shows */
} Token;
typedef VEC(Token) Tokens;

struct Macro {
    const char *name;
    CXCursor cursor; /* null for a hidden definition or an #undef */
    unsigned order;  /* grows along the translation unit */
    File *file;
    Span span;
    bool is_users; /* defined in an editable file or on the command line */
    bool is_hidden, is_undefinition;
    const Token *directive; /* of a hidden definition */
    Macro *next;            /* another of the same name */

    const char *saved; /* instead of `cursor`, for one of a precompiled header */

    bool is_read; /* the rest is filled by macro_read */
    bool is_function_like, is_variadic;
    Strings parameters;
    Tokens body;
};

/* A use of a macro that is not inside the arguments of another. */
typedef struct {
    File *file;
    unsigned begin, end, order;
    Strings resolved_names; /* of the functions that the tree shows it to name */

    Tokens expansion; /* without _Pragma operators */
    VEC(const Macro *) macros;
    bool is_understood; /* `expansion` is what the compiler saw */
} MacroUse;

/* Token indices in a file: the directive starts at `directive`, and the arm's text is [first, end). */
typedef struct {
    size_t directive, first, end;
    bool is_active, is_dead;
} Arm;

/* From #if to #endif, in text that is not itself skipped. */
typedef struct {
    unsigned begin, end;
    VEC(Arm) arms;
    bool has_pragma;
    bool is_harmless; /* every arm holds only pragmas, or is dead */
    /* See architectures.c. */
    bool is_settled;
    bool is_pinned; /* settled by pinned macros alone, so that its other arms are dead */
    bool is_varied; /* it varies, and some kernel needs each case parsed */
} Conditional;
typedef VEC(Conditional *) Conditionals;

typedef struct {
    unsigned offset, order;
} OrderMark;

typedef struct {
    unsigned offset;
    File *file;
} Inclusion;

struct File {
    CXFile handle;
    const char *path;
    SourceFile *source; /* through file_source */
    bool is_editable;
    bool is_runtime; /* one of copylift's own headers */
    bool is_included_twice;

    bool is_read; /* the next four are filled by file_tokenise */
    Tokens tokens, comments;
    Conditionals conditionals, varying; /* all, and those that vary by architecture */

    Tokens directives;    /* the comments that speak to copylift */
    VEC(MacroUse *) uses; /* in order; editable files only */
    VEC(OrderMark) marks;
    VEC(Inclusion) inclusions; /* editable files only; also those that a guard made empty */
};

typedef struct {
    Function *function;
    CXCursor definition;
} DescribedFunction;

typedef struct {
    Span span;
    const char *instantiation; /* of the function template that holds it, as clang names that; NULL if none is named */
    Span named_for;            /* the place that clang named it for: this one, or that of an error before it */
} ErrorPlace;

typedef struct {
    Arena *arena;   /* for the result */
    Arena *scratch; /* for what dies with the parse */
    Arena passing;  /* for lists of tokens that nothing keeps; it is emptied after each kernel */
    CXTranslationUnit clang;
    const ParseRequest *request;
    Unit *unit;
    const Unit *earlier; /* a parse of the same files, whose SourceFiles this one shares; may be NULL */
    size_t appended;     /* bytes at the end of the main file that are ours */
    int wave_lanes;
    int architecture; /* that the varied conditionals see; 0 if they see the real one */
    bool follows_architectures;
    Table pins; /* by name */
    Strings used_pins;
    VEC(Kernel *) varying_kernels;
    Strings vendor_directories;

    Table files;            /* CXFile to File */
    VEC(File *) editable;   /* in order of first inclusion */
    Table macros;           /* name to the latest Macro */
    Table macro_names;      /* the latest Macro of a name to what `names_behind_macro` gives */
    Table unsettled_macros; /* names that hidden code undefines, or that a pragma restores */
    Table hidden_names;     /* name to the places where hidden code has it */
    Table compiled_names;   /* the identifiers in the compiled code of editable files */
    Table homonyms, operand_types, global_variables, global_constants; /* see homonyms.h */
    Table definitions;                                                 /* see hidden_calls.c */
    Table reference_aliases; /* the names that the user's files give to reference types, in any build */
    Table trees;             /* declaration to Node */
    Table types;
    Table too_large;                  /* a template's Function to how many instantiations are past a limit */
    Table instances;                  /* declaration to the Instantiation that asked for it */
    Table functions;                  /* place of the body to Function */
    VEC(DescribedFunction) described; /* one for each text */
    VEC(DescribedFunction) lambdas;   /* one for each closure type */
    ErrorPlace last_error;
    VEC(ErrorPlace) error_places; /* where errors are, and what asked for an instantiation that has one */
} Parser;

bool parser_run_clang(Parser *parser, CXIndex index, const ParseRequest *request, unsigned options);
