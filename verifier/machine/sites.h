/* The table of sites: where in the user's source each checked instruction comes from. */
#pragma once

#include "verifier/machine/machine.h"

typedef struct {
    const char *path; /* NULL if unknown */
    unsigned line;
} SourceLine;

typedef enum {
    SITE_OTHER,
    SITE_STORE,
    SITE_ASYNC_COPY,
    SITE_FALLBACK_STORE, /* a store inside copylift's header: the synchronous path of a copy */
} SiteKind;

typedef enum { PATH_ASYNC_LOAD, PATH_DIRECT_LOAD, PATH_ASYNC_STORE } CopyPath;

typedef struct {
    SiteKind kind;
    SourceLine place;  /* the innermost line outside library headers */
    SourceLine caller; /* the outermost line, where that is a different one */
    bool is_in_runtime_header;
    bool is_in_memcpy_async; /* libcu++'s, which asks its caller for no proxy fence */
    bool tests_alignment;    /* copy_neighbours, which chooses its width from the addresses it is given */
    /* Coverage, since the launch began. */
    CopyPath copy_path;
    uint32_t copy_bytes;
    const char *bulk_form; /* such as "tensor_load_2d"; NULL unless it has run as a bulk copy */
    uint64_t copies, zero_filled;
} CodeSite;

typedef VEC(CodeSite) CodeSites;
extern CodeSites code_sites;

SiteId code_site_add(CodeSite site);

static inline CodeSite *code_site(SiteId id)
{
    return &code_sites.items[id];
}
