/* The command line. One table holds every option, the subcommands that take it, and its line of help. */
#pragma once

#include "core/edits.h"
#include "core/report.h"
#include "core/support/diagnostics.h"
#include "core/support/toolchain.h"
#include "transforms/plan/options.h"
#include "verifier/verify.h"

#include <regex.h>

typedef enum {
    FOR_REWRITE = 1,
    FOR_CHECK = 2,
    FOR_VERIFY = 4,
    FOR_CC = 8,
    FOR_EXPLAIN = 16,
    FOR_BENCH = 32
} CommandSet;

typedef enum { FORMAT_UNSET, FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF, FORMAT_HTML } ReportFormat;

/* A glob of paths from a directory. */
typedef struct {
    const char *directory, *glob;
} Exclusion;

typedef struct Options Options;
typedef VEC(const Options *) OptionSets;

struct Options {
    CommandSet command;
    Strings given;        /* the long names of the options that have been set */
    uint64_t fingerprint; /* of those and their values */

    /* Input */
    Strings operands;       /* files and directories; for `cc`, the compiler's whole command */
    Strings compiler_flags; /* after `--` */
    Strings extra_arguments;
    const char *build_dir;
    const regex_t *header_filter; /* NULL lets every header through */
    int jobs;                     /* 0 if not given */
    ToolchainHints toolchain;
    bool no_cache, keep_going;
    Strings instantiations, pins;

    /* From .copylift files */
    bool no_settings;
    const char *settings_file; /* the innermost that has been applied; NULL if none has */
    Strings settings_flags;    /* for sources that no build's command covers */
    VEC(Exclusion) exclusions;
    OptionSets *read_settings; /* what each file made of these options, so that it is read once */

    /* The plan. `targets` is empty unless --target was given. */
    RewriteOptions rewrite;

    /* Output */
    const char *output, *out_dir, *export_fixes, *copy_headers;
    bool self_contained, in_place, diff, dry_run, interactive, quiet;
    Strings reports;
    ReportFormat format;

    bool help;
    bool fix, remove_redundant; /* check */
    Strings against;            /* verify */
    VerifyOptions verify;
    Strings verify_words; /* those of the command line that `verify` takes too */
    bool verifies;        /* rewrite --verify */
    bool strict;
    const char *record; /* cc: a database or its directory, "" for the default one, or NULL */

    /* --tune and bench */
    bool tune, no_tune, saves_tuning, is_static;
    const char *compiler, *emit;
    int rounds;
};

/* `words` follow the subcommand's name. Prints an error and returns false if they are not understood. */
bool options_parse(Arena *arena, CommandSet command, Strings words, Options *options);
/* One option by its long name, which exists, whatever the command. `value` is NULL if it takes none. */
bool options_set(Arena *arena, const char *name, const char *value, Options *options);
bool options_takes_value(const char *name);
/* Whether the new source goes to stdout or -o, which hold one file. */
bool options_write_one_file(const Options *options);
/* The block of --launch. */
const int64_t *options_launch_block(const Options *options);
bool options_report_to_stdout(const Options *options);
void options_print_help(CommandSet command, FILE *stream);
