/* The report formats. Each returns the whole text of its file. */
#pragma once

#include "core/changes.h"
#include "core/report.h"
#include "core/target/target.h"

typedef VEC(const SourceFile *) SourceFiles;

/* The outcome of one run. */
typedef struct {
    const Report *report;
    const Edits *edits;
    SourceFiles main_files;
    const char *root;     /* the directory that SARIF's and the page's paths start from */
    const Target *target; /* for which occupancy is given */
    size_t units, skipped_units;
    Strings why_skipped; /* for each unit that could not be parsed, its path and the cause */
    bool is_check, assumes_no_alias;
} Review;

const char *format_summary(Arena *arena, const Review *review);
const char *format_text(Arena *arena, const Review *review);
const char *format_json(Arena *arena, const Review *review);
const char *format_sarif(Arena *arena, const Review *review);
/* Prints an error and returns NULL if its style sheet or its script is missing. */
const char *format_html(Arena *arena, const Review *review);
/* YAML for clang-apply-replacements. Prints an error and returns NULL if it cannot hold the new text. */
const char *format_fixes(Arena *arena, const SourceFile *main_file, const Changes *changes);
