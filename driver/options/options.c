#include "driver/options/options.h"

#include "core/support/files.h"
#include "core/support/string_set.h"
#include "core/support/text.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 1024, HELP_COLUMN = 30 };

typedef struct Option Option;
typedef bool ReadValue(Arena *arena, const Option *option, const char *value, Options *options);

struct Option {
    const char *short_name, *name;
    const char *value_name; /* NULL if it takes no value */
    unsigned commands;
    ReadValue *read;
    size_t field; /* the offset in Options, for readers that serve several options */
    const char *help;
};

/* ---- Values ---- */

static void *field_of(const Option *option, Options *options)
{
    return (char *)options + option->field;
}

static bool read_flag(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)arena, (void)value;
    *(bool *)field_of(option, options) = true;
    return true;
}

static bool read_string(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)arena;
    *(const char **)field_of(option, options) = value;
    return true;
}

static bool read_list(Arena *arena, const Option *option, const char *value, Options *options)
{
    Strings *list = field_of(option, options);
    VEC_PUSH(arena, *list, value);
    return true;
}

static bool read_pins(Arena *arena, const Option *option, const char *value, Options *options)
{
    const Strings names = string_split(arena, value, ',');
    VEC_FOR (name, names)
        if (!*name || strpbrk(name, "= "))
            return diagnose_error("%s takes names, not '%s'; a value goes after '--', as -DNAME=VALUE", option->name,
                                  name);
    strings_append(arena, &options->pins, names);
    return true;
}

static bool read_header_filter(Arena *arena, const Option *option, const char *value, Options *options)
{
    regex_t *filter = ARENA_NEW(arena, regex_t);
    const int error = regcomp(filter, value, REG_EXTENDED | REG_NOSUB);
    if (error) {
        char message[128];
        regerror(error, filter, message, sizeof message);
        return diagnose_error("%s '%s': %s", option->name, value, message);
    }
    options->header_filter = filter;
    return true;
}

static bool parse_number(const Option *option, const char *value, int most, int *number)
{
    char *end;
    errno = 0;
    const long parsed = strtol(value, &end, 10);
    if (errno || end == value || *end || parsed < 1 || parsed > most)
        return diagnose_error("%s takes a number from 1 to %d, not '%s'", option->name, most, value);
    *number = (int)parsed;
    return true;
}

static bool read_jobs(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)arena;
    return parse_number(option, value, MAX_JOBS, &options->jobs);
}

static bool read_stages(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)arena;
    return parse_number(option, value, MAX_STAGES, &options->rewrite.hints.stages);
}

static bool read_block(Arena *arena, const Option *option, const char *value, Options *options)
{
    const Strings extents = string_split(arena, value, ',');
    int64_t *block = options->rewrite.block;
    if (extents.count > 3)
        return diagnose_error("--block takes X[,Y[,Z]], not '%s'", value);
    for (size_t i = 0; i < 3; i++) {
        int extent = 1;
        if (i < extents.count && !parse_number(option, extents.items[i], MAX_BLOCK_THREADS, &extent))
            return false;
        block[i] = extent;
    }
    if (block[0] * block[1] * block[2] > MAX_BLOCK_THREADS)
        return diagnose_error("--block %s has more than %d threads", value, MAX_BLOCK_THREADS);
    return true;
}

static bool read_count(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)arena;
    return parse_number(option, value, INT32_MAX, field_of(option, options));
}

static bool read_grid(Arena *arena, const Option *option, const char *value, Options *options)
{
    const Strings extents = string_split(arena, value, ',');
    if (extents.count > 3)
        return diagnose_error("%s takes X[,Y[,Z]], not '%s'", option->name, value);
    for (size_t i = 0; i < 3; i++) {
        int extent = 1;
        if (i < extents.count && !parse_number(option, extents.items[i], i ? UINT16_MAX : INT32_MAX, &extent))
            return false;
        ((int64_t *)field_of(option, options))[i] = extent;
    }
    return true;
}

static bool refuse_target(Arena *arena, const char *name)
{
    size_t count;
    const Target *table = target_table(&count);
    Text known = {.arena = arena};
    for (size_t i = 0; i < count; i++)
        text_addf(&known, "%s%s", i ? ", " : "", table[i].name);
    return diagnose_error("unknown target '%s'; the targets are %s", name, text_string(&known));
}

static bool read_targets(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)option;
    const Strings names = string_split(arena, value, ',');
    VEC_FOR (name, names) {
        const Target *target = target_find(name);
        if (!target)
            return refuse_target(arena, name);
        VEC_ADD_ONCE(arena, options->rewrite.targets, target);
    }
    return true;
}

/* The place of `value` among `choices`, which are separated by '|'; -1, after an error, if it is not there. */
static int find_choice(Arena *arena, const Option *option, const char *choices, const char *value)
{
    const Strings names = string_split(arena, choices, '|');
    for (size_t i = 0; i < names.count; i++)
        if (string_equal(names.items[i], value))
            return (int)i;
    diagnose_error("%s takes %s, not '%s'", option->name, choices, value);
    return -1;
}

static bool read_dump(Arena *arena, const Option *option, const char *value, Options *options)
{
    static const unsigned stages[] = {DUMP_IR, DUMP_FACTS, DUMP_MATCHES, DUMP_PLAN, DUMP_SYNC, ~0U};
    const Strings names = string_split(arena, value, ',');
    VEC_FOR (name, names) {
        const int choice = find_choice(arena, option, "ir|facts|matches|plan|sync|all", name);
        if (choice < 0)
            return false;
        options->rewrite.dump |= stages[choice];
    }
    return true;
}

static bool read_format(Arena *arena, const Option *option, const char *value, Options *options)
{
    const int choice = find_choice(arena, option, "text|json|sarif|html", value);
    options->format = (ReportFormat)(FORMAT_TEXT + choice);
    return choice >= 0;
}

static bool read_layout(Arena *arena, const Option *option, const char *value, Options *options)
{
    const int choice = find_choice(arena, option, "keep|auto", value);
    options->rewrite.hints.layout = (LayoutChoice)(LAYOUT_KEEP + choice);
    return choice >= 0;
}

static bool read_colour(Arena *arena, const Option *option, const char *value, Options *options)
{
    (void)options;
    const int choice = find_choice(arena, option, "auto|always|never", value);
    if (choice >= 0)
        diagnostics_choose_colour((ColourChoice)choice);
    return choice >= 0;
}

/* ---- The table ---- */

#define FIELD(name) offsetof(Options, name)

enum {
    FOR_SOURCES = FOR_REWRITE | FOR_CHECK,
    FOR_TUNING = FOR_REWRITE | FOR_BENCH,
    FOR_PLANS = FOR_TUNING | FOR_VERIFY | FOR_CC,
    FOR_PARSING = FOR_SOURCES | FOR_PLANS,
};

static const Option table[] = {
    {"-o", "--output", "FILE", FOR_SOURCES, read_string, FIELD(output), "write the new main file here"},
    {"-i", "--in-place", NULL, FOR_SOURCES, read_flag, FIELD(in_place), "change the files themselves, all or none"},
    {NULL, "--out-dir", "DIR", FOR_SOURCES, read_string, FIELD(out_dir), "write the new files under DIR"},
    {NULL, "--diff", NULL, FOR_SOURCES, read_flag, FIELD(diff), "print a patch for git apply"},
    {"-n", "--dry-run", NULL, FOR_SOURCES, read_flag, FIELD(dry_run), "change nothing; exit 1 if something would"},
    {NULL, "--export-fixes", "FILE", FOR_SOURCES, read_string, FIELD(export_fixes),
     "write the edits for clang-apply-replacements"},
    {NULL, "--interactive", NULL, FOR_REWRITE, read_flag, FIELD(interactive), "accept or skip kernel by kernel"},
    {NULL, "--copy-headers", "DIR", FOR_REWRITE, read_string, FIELD(copy_headers),
     "put the runtime headers that the output needs in DIR/copylift"},
    {NULL, "--self-contained", NULL, FOR_REWRITE, read_flag, FIELD(self_contained),
     "write what a file needs of the runtime into it, for NVRTC and hipRTC"},
    {NULL, "--fix", NULL, FOR_CHECK, read_flag, FIELD(fix), "insert the missing barriers"},
    {NULL, "--remove-redundant", NULL, FOR_CHECK, read_flag, FIELD(remove_redundant), "delete the needless barriers"},
    {NULL, "--record", "[FILE.json]", FOR_CC, read_string, FIELD(record),
     "add the command to a compilation database (default: at the repository's root)"},
    {"-n", "--dry-run", NULL, FOR_CC, read_flag, FIELD(dry_run), "compile the original; for use with --record"},
    {NULL, "--against", "FILE", FOR_VERIFY, read_list, FIELD(against),
     "compare with this rewritten file; the nth replaces the nth FILE"},
    {NULL, "--arg", "VALUE", FOR_VERIFY, read_list, FIELD(verify.arguments),
     "the program's next argument, or the kernel's: a value, same:N or buffer:COUNT[+OFFSET][:LOW:HIGH]"},
    {NULL, "--launch", "KERNEL", FOR_VERIFY | FOR_BENCH, read_string, FIELD(verify.launch),
     "launch this kernel in place of main, with --grid, --block and --arg"},
    {NULL, "--grid", "X[,Y[,Z]]", FOR_VERIFY | FOR_BENCH, read_grid, FIELD(verify.grid), "the grid for --launch"},
    {NULL, "--threads", "X[,Y[,Z]]", FOR_VERIFY | FOR_BENCH, read_grid, FIELD(verify.threads),
     "its block, if that is not the one that --block plans for"},
    {NULL, "--no-main", NULL, FOR_VERIFY, read_flag, FIELD(verify.no_main),
     "run no host code, and make each kernel's launches"},
    {NULL, "--verify", NULL, FOR_REWRITE, read_flag, FIELD(verifies),
     "run each rewrite on the CPU, and keep only those that pass"},
    {NULL, "--shared-bytes", "N", FOR_VERIFY | FOR_BENCH, read_count, FIELD(verify.shared_bytes),
     "dynamic shared memory for --launch"},
    {NULL, "--blocks", "N", FOR_VERIFY, read_count, FIELD(verify.blocks), "run N blocks of each grid, the edges first"},
    {NULL, "--launches", "N", FOR_VERIFY, read_count, FIELD(verify.launches), "stop after N launches"},
    {NULL, "--seed", "N", FOR_VERIFY | FOR_BENCH, read_count, FIELD(verify.seed),
     "for the buffers of --launch and the sample of --blocks"},
    {NULL, "--timeout", "SECONDS", FOR_VERIFY, read_count, FIELD(verify.stall_seconds),
     "the longest that one block or stretch of host code may take (default: 60)"},
    {NULL, "--time-limit", "SECONDS", FOR_VERIFY, read_count, FIELD(verify.total_seconds),
     "the longest that the whole run may take (default: 3600)"},
    {NULL, "--keep-going", NULL, FOR_VERIFY, read_flag, FIELD(verify.keep_going), "go on after a launch that fails"},
    {NULL, "--show-output", NULL, FOR_VERIFY, read_flag, FIELD(verify.show_output),
     "print what the two programs print"},
    {NULL, "--strict", NULL, FOR_SOURCES | FOR_CC, read_flag, FIELD(strict),
     "fail if a unit or kernel is left out, or if check finds a possible hazard"},

    {NULL, "--target", "ARCH[,ARCH]", FOR_PARSING, read_targets, 0,
     "plan for these (default: the flags', or sm_80 and gfx950)"},
    {NULL, "--all", NULL, FOR_PLANS, read_flag, FIELD(rewrite.all), "turn the cost model off"},
    {NULL, "--promote", NULL, FOR_PLANS, read_flag, FIELD(rewrite.promotes),
     "stage global reads that a block's threads share in new shared tiles"},
    {NULL, "--stages", "N", FOR_PLANS, read_stages, 0, "give each pipeline N stages"},
    {NULL, "--layout", "keep|auto", FOR_PLANS, read_layout, 0,
     "pad or swizzle no array, or any with bank conflicts (default: where it pays)"},
    {NULL, "--experimental-data-tiling", NULL, FOR_PLANS, read_flag, FIELD(rewrite.data_tiling),
     "pack operands into whole tiles at the launch"},
    {NULL, "--query-allocations", NULL, FOR_PLANS, read_flag, FIELD(rewrite.queries_allocations),
     "let a launch ask the driver whether two pointers share an allocation"},
    {NULL, "--tune", NULL, FOR_TUNING, read_flag, FIELD(tune),
     "compile each kernel's plans and keep the best; with a GPU, run the program and time them"},
    {NULL, "--no-tune", NULL, FOR_PLANS, read_flag, FIELD(no_tune),
     "plan by static rules alone, and do not ask nvcc or hipcc for registers"},
    {NULL, "--save-tuning", NULL, FOR_REWRITE, read_flag, FIELD(saves_tuning),
     "tune, and write the choices as comments in place of the rewrite"},
    {NULL, "--static", NULL, FOR_TUNING, read_flag, FIELD(is_static), "run nothing, even if there is a GPU"},
    {NULL, "--compiler", "PROGRAM", FOR_TUNING | FOR_VERIFY, read_string, FIELD(compiler),
     "the nvcc or hipcc to measure with"},
    {NULL, "--rounds", "N", FOR_TUNING, read_count, FIELD(rounds), "time each version N times (default: 5)"},
    {NULL, "--arg", "VALUE", FOR_TUNING, read_list, FIELD(verify.arguments),
     "the timed program's next argument, or the kernel's with --launch"},
    {NULL, "--time-limit", "SECONDS", FOR_TUNING, read_count, FIELD(verify.total_seconds),
     "the longest that one run of the timed program may take (default: 3600)"},
    {NULL, "--against", "FILE", FOR_BENCH, read_list, FIELD(against), "also measure this in place of the first FILE"},
    {NULL, "--emit", "DIR", FOR_BENCH, read_string, FIELD(emit), "write a bundle that make builds and times elsewhere"},
    {NULL, "--report", "FILE", FOR_BENCH, read_list, FIELD(reports), "write the figures as JSON"},
    {NULL, "--block", "X[,Y[,Z]]", FOR_PARSING, read_block, 0, "the block shape, where no launch shows it"},
    {NULL, "--kernel", "GLOB", FOR_PARSING, read_list, FIELD(rewrite.kernel_globs), "only kernels with such a name"},
    {NULL, "--assume-no-alias", NULL, FOR_PARSING, read_flag, FIELD(rewrite.assume_no_alias),
     "a kernel's pointer arguments never overlap"},
    {NULL, "--assume-in-bounds", NULL, FOR_PARSING, read_flag, FIELD(rewrite.assume_in_bounds),
     "promise that a loop's next tile is valid memory, even where a break comes first"},

    {"-p", "--build-path", "DIR", FOR_SOURCES | FOR_BENCH | FOR_VERIFY, read_string, FIELD(build_dir),
     "read DIR/compile_commands.json"},
    {"-j", "--jobs", "N", FOR_SOURCES | FOR_VERIFY | FOR_BENCH, read_jobs, 0,
     "work on N files at once (default: every core)"},
    {NULL, "--header-filter", "REGEX", FOR_SOURCES | FOR_VERIFY | FOR_CC, read_header_filter, 0,
     "edit only headers whose path matches"},
    {NULL, "--keep-going", NULL, FOR_SOURCES, read_flag, FIELD(keep_going), "go on past a missing header"},
    {NULL, "--instantiate", "'NAME<ARGS>'", FOR_SOURCES | FOR_VERIFY, read_list, FIELD(instantiations),
     "analyse this instantiation of a kernel template too"},
    {NULL, "--pin", "MACRO[,MACRO]", FOR_PLANS, read_pins, 0,
     "follow #if for these macros' values; the output compiles with no others"},
    {NULL, "--extra-arg", "FLAG", FOR_PARSING, read_list, FIELD(extra_arguments), "add a compiler flag to each parse"},
    {NULL, "--cuda-path", "DIR", FOR_PARSING, read_string, FIELD(toolchain.cuda_path), "the CUDA toolkit, or 'none'"},
    {NULL, "--hip-path", "DIR", FOR_PARSING, read_string, FIELD(toolchain.hip_path),
     "where HIP is installed, or 'none'"},
    {NULL, "--clang-resource-directory", "DIR", FOR_PARSING, read_string, FIELD(toolchain.resource_dir),
     "where clang 22's own headers are"},
    {NULL, "--no-settings", NULL, FOR_PARSING, read_flag, FIELD(no_settings), "read no .copylift file"},
    {NULL, "--no-cache", NULL, FOR_PARSING, read_flag, FIELD(no_cache), "neither read nor write the cache"},

    {NULL, "--report", "FILE", FOR_SOURCES | FOR_CC | FOR_VERIFY, read_list, FIELD(reports),
     "write a .json, .sarif, .html or .txt report"},
    {NULL, "--format", "FORMAT", FOR_SOURCES, read_format, 0, "text, json, sarif or html; to stdout if no --report"},
    {"-q", "--quiet", NULL, FOR_PARSING, read_flag, FIELD(quiet), "print no remarks"},
    {NULL, "--color", "WHEN", FOR_PARSING, read_colour, 0, "auto, always or never"},
    {NULL, "--dump", "STAGE", FOR_SOURCES, read_dump, 0, "print ir, facts, matches, plan, sync or all on stderr"},
    {"-h", "--help", NULL, ~0U, read_flag, FIELD(help), "print this help"},
};

/* ---- Parsing ---- */

/* Sets `value` if it is attached, as in --stages=3 and -j4. */
static const Option *find_option(unsigned commands, const char *word, const char **value)
{
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (!(option->commands & commands))
            continue;
        const size_t length = strlen(option->name);
        if (string_starts_with(word, option->name) && (!word[length] || word[length] == '=')) {
            *value = word[length] ? word + length + 1 : NULL;
            return option;
        }
        if (option->short_name && string_starts_with(word, option->short_name) && (!word[2] || option->value_name)) {
            *value = word[2] ? word + 2 + (word[2] == '=') : NULL;
            return option;
        }
    }
    return NULL;
}

static bool refuse_option(const char *word)
{
    const bool is_compilers = strchr("DIUOx", word[1]) || string_starts_with(word, "-std") ||
                              string_starts_with(word, "-arch") || string_starts_with(word, "-isystem");
    return diagnose_error("unknown option '%s'; %s", word,
                          is_compilers ? "compiler flags go after '--'" : "--help lists the options");
}

static bool apply(Arena *arena, const Option *option, const char *value, Options *options)
{
    options->fingerprint = hash_string(hash_string(options->fingerprint, option->name), value ? value : "");
    return option->read(arena, option, value, options);
}

/* Reads the option at words[*index], and moves *index to its last word. */
static bool read_option(Arena *arena, CommandSet command, Strings words, size_t *index, Options *options)
{
    const char *word = words.items[*index], *value = NULL;
    const Option *option = find_option(command, word, &value);
    if (!option && !(option = find_option(~0U, word, &value)))
        return refuse_option(word);
    if (!(option->commands & command))
        return diagnose_error("this command does not take %s; --help lists its options", option->name);
    if (value && !option->value_name)
        return diagnose_error("%s takes no value", option->name);
    VEC_PUSH(arena, options->given, option->name);
    const char *next = *index + 1 < words.count ? words.items[*index + 1] : "--";
    /* The word after --record is more often the compiler than its value. */
    if (!value && option->value_name && option->value_name[0] == '[' && !string_ends_with(next, ".json") &&
        !is_directory(next))
        return apply(arena, option, "", options);
    if (!value && option->value_name && !string_equal(next, "--"))
        value = words.items[++*index];
    if (option->value_name && (!value || !*value))
        return diagnose_error("%s needs a value: %s", word, option->value_name);
    if (option->commands & FOR_VERIFY && !string_equal(option->name, "--report") &&
        !string_equal(option->name, "--no-main"))
        VEC_PUSH(arena, options->verify_words,
                 value ? string_format(arena, "%s=%s", option->name, value) : option->name);
    return apply(arena, option, value, options);
}

bool options_set(Arena *arena, const char *name, const char *value, Options *options)
{
    const char *attached;
    const Option *option = find_option(FOR_REWRITE, name, &attached);
    return apply(arena, option, value, options);
}

bool options_takes_value(const char *name)
{
    const char *attached;
    return find_option(FOR_REWRITE, name, &attached)->value_name;
}

bool options_report_to_stdout(const Options *options)
{
    return options->format != FORMAT_UNSET && options->format != FORMAT_TEXT && !options->reports.count;
}

bool options_write_one_file(const Options *options)
{
    if (options->command != FOR_REWRITE && !options->fix && !options->remove_redundant)
        return false;
    if (options->output)
        return true;
    if (options->in_place || options->out_dir || options->diff || options->dry_run || options->export_fixes ||
        options_report_to_stdout(options) || strings_contain(options->reports, "-"))
        return false;
    /* A report on several files is a run that only looks. */
    return !options->reports.count || (options->operands.count == 1 && !is_directory(options->operands.items[0]));
}

const int64_t *options_launch_block(const Options *options)
{
    return options->verify.threads[0] ? options->verify.threads : options->rewrite.block;
}

static bool check_combination(const Options *options)
{
    const VerifyOptions *verify = &options->verify;
    if (verify->launch && !(verify->grid[0] && options_launch_block(options)[0]))
        return diagnose_error("--launch needs --grid and --block");
    if (!verify->launch && (verify->grid[0] || verify->threads[0] || verify->shared_bytes))
        return diagnose_error("--grid, --threads and --shared-bytes describe the kernel that --launch names");
    const int destinations = !!options->output + options->in_place + !!options->out_dir + options->diff;
    if (destinations + (options->dry_run && !options->diff) > 1)
        return diagnose_error("choose one of -o, -i, --out-dir, --diff and --dry-run");
    if (options->no_tune && (options->tune || options->saves_tuning))
        return diagnose_error("--no-tune contradicts %s", options->tune ? "--tune" : "--save-tuning");
    if (options->diff && options_report_to_stdout(options))
        return diagnose_error("--diff and --format both write to stdout; name a file with --report");
    return true;
}

bool options_parse(Arena *arena, CommandSet command, Strings words, Options *options)
{
    *options =
        (Options){.command = command, .rewrite.dump_stream = stderr, .read_settings = ARENA_NEW(arena, OptionSets)};
    Strings *rest = NULL; /* where the remaining words go, once our own options have ended */
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (rest) {
            VEC_PUSH(arena, *rest, word);
        } else if (string_equal(word, "--")) {
            rest = command == FOR_CC ? &options->operands : &options->compiler_flags;
        } else if (word[0] != '-' || !word[1]) {
            VEC_PUSH(arena, options->operands, word);
            rest = command == FOR_CC ? &options->operands : NULL;
        } else if (!read_option(arena, command, words, &i, options)) {
            return false;
        }
    }
    strings_append(arena, &options->verify_words, options->operands);
    if (options->compiler_flags.count)
        VEC_PUSH(arena, options->verify_words, "--");
    strings_append(arena, &options->verify_words, options->compiler_flags);
    return check_combination(options);
}

void options_print_help(CommandSet command, FILE *stream)
{
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (!(option->commands & command))
            continue;
        const int width =
            fprintf(stream, "  %s%s%s %s", option->short_name ? option->short_name : "  ",
                    option->short_name ? ", " : "  ", option->name, option->value_name ? option->value_name : "");
        if (width >= HELP_COLUMN)
            fputc('\n', stream);
        fprintf(stream, "%*s%s\n", width >= HELP_COLUMN ? HELP_COLUMN : HELP_COLUMN - width, "", option->help);
    }
}
