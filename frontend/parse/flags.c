#include "frontend/parse/flags.h"

#include "core/support/diagnostics.h"
#include "core/support/files.h"
#include "core/support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_RESPONSE_FILE = 16 };

typedef enum {
    DROP,
    KEEP,           /* as written */
    BECOME,         /* `clang` */
    MACRO,          /* `clang` joined to each value */
    DIRECTORY,      /* `clang`, then each value as a path */
    PRE_INCLUDE,    /* the same, but a name that is not in the directory is left for the search path */
    JOIN,           /* `clang` joined to the whole value */
    HOST_FLAGS,     /* a list of the host compiler's flags */
    FRONTEND_FLAG,  /* a word for the preprocessor or clang's frontend */
    FRONTEND_FLAGS, /* a list of them */
    WORKING_DIRECTORY,
    OPTIONS_FILE, /* a list of response files */
    STANDARD,
    ARCHITECTURE,
    NO_ARCHITECTURE,
    LANGUAGE,
    RELOCATABLE,
    NOT_RELOCATABLE,
    DEFAULT_STREAM,
    RESTRICT,
    PREPROCESS,
    RUN,
    OUTPUT,
    CUDA_PATH,
    HIP_PATH,
    WAVE_SIZE,
} Action;

typedef enum {
    NO_VALUE,
    VALUE,                /* `-name value` or `-name=value` */
    ATTACHED,             /* those, or `-namevalue` */
    ANY_SUFFIX,           /* the name begins a family of flags */
    ANY_SUFFIX_AND_VALUE, /* each of which takes the next word */
} Shape;

typedef struct {
    const char *names; /* separated by spaces */
    Shape shape;
    Action action;
    const char *clang;
    Dialect only; /* DIALECT_GUESS if both have it */
} Rule;

/* The longest name that matches wins. */
static const Rule rules[] = {
    {"-D --define-macro", ATTACHED, MACRO, "-D", DIALECT_GUESS},
    {"-U --undefine-macro", ATTACHED, MACRO, "-U", DIALECT_GUESS},
    {"-I --include-path --include-directory", ATTACHED, DIRECTORY, "-I", DIALECT_GUESS},
    {"-isystem --system-include -cxx-isystem", ATTACHED, DIRECTORY, "-isystem", DIALECT_GUESS},
    {"-iquote", ATTACHED, DIRECTORY, "-iquote", DIALECT_GUESS},
    {"-idirafter --include-directory-after", ATTACHED, DIRECTORY, "-idirafter", DIALECT_GUESS},
    {"-ivfsoverlay", ATTACHED, DIRECTORY, "-ivfsoverlay", DIALECT_GUESS},
    {"--sysroot -isysroot", ATTACHED, DIRECTORY, "--sysroot", DIALECT_GUESS},
    {"-include --include --pre-include", ATTACHED, PRE_INCLUDE, "-include", DIALECT_GUESS},
    {"-imacros --imacros", ATTACHED, PRE_INCLUDE, "-imacros", DIALECT_GUESS},
    {"-std --std", VALUE, STANDARD, "-std=", DIALECT_GUESS},
    {"-stdlib --stdlib", VALUE, JOIN, "-stdlib=", DIALECT_GUESS},
    {"--gcc-toolchain", VALUE, JOIN, "--gcc-toolchain=", DIALECT_GUESS},
    {"--gcc-install-dir", VALUE, JOIN, "--gcc-install-dir=", DIALECT_GUESS},
    {"-x --x --language", ATTACHED, LANGUAGE, NULL, DIALECT_GUESS},
    {"-o --output-file --output", ATTACHED, OUTPUT, NULL, DIALECT_GUESS},
    {"-run --run", NO_VALUE, RUN, NULL, DIALECT_GUESS},
    {"-E -M -MM --preprocess --generate-dependencies --generate-nonsystem-dependencies --version -V --help -h "
     "-dryrun --dryrun -### -fsyntax-only -fdevice-syntax-only --fdevice-syntax-only -clean --clean-targets "
     "-code-ls --list-gpu-code -arch-ls --list-gpu-arch",
     NO_VALUE, PREPROCESS, NULL, DIALECT_GUESS},
    {"--cuda-path", VALUE, CUDA_PATH, NULL, DIALECT_GUESS},
    {"--rocm-path --hip-path", VALUE, HIP_PATH, NULL, DIALECT_GUESS},
    {"-mwavefrontsize64 -mno-wavefrontsize64", NO_VALUE, WAVE_SIZE, NULL, DIALECT_GUESS},
    {"-arch --gpu-architecture -code --gpu-code -gencode --generate-code --cuda-gpu-arch --offload-arch "
     "--amdgpu-target",
     VALUE, ARCHITECTURE, NULL, DIALECT_GUESS},
    {"--no-offload-arch --no-cuda-gpu-arch", VALUE, NO_ARCHITECTURE, NULL, DIALECT_GUESS},
    {"-Xclang -Xpreprocessor -Xarch_device", VALUE, FRONTEND_FLAG, NULL, DIALECT_GUESS},
    {"-Wp,", ANY_SUFFIX, FRONTEND_FLAGS, NULL, DIALECT_GUESS},
    {"-Xcompiler --compiler-options", VALUE, HOST_FLAGS, NULL, DIALECT_GUESS},
    {"-working-directory", VALUE, WORKING_DIRECTORY, NULL, DIALECT_GUESS},
    {"-optf --options-file", VALUE, OPTIONS_FILE, NULL, DIALECT_GUESS},
    {"-rdc --relocatable-device-code", VALUE, RELOCATABLE, NULL, DIALECT_GUESS},
    {"-dc --device-c -fgpu-rdc -fcuda-rdc", NO_VALUE, RELOCATABLE, NULL, DIALECT_GUESS},
    {"-dw --device-w -fno-gpu-rdc -fno-cuda-rdc", NO_VALUE, NOT_RELOCATABLE, NULL, DIALECT_GUESS},
    {"-default-stream --default-stream -fgpu-default-stream", VALUE, DEFAULT_STREAM, NULL, DIALECT_GUESS},
    {"-restrict --restrict", NO_VALUE, RESTRICT, NULL, DIALECT_GUESS},
    {"-expt-relaxed-constexpr --expt-relaxed-constexpr", NO_VALUE, BECOME, "-D__CUDACC_RELAXED_CONSTEXPR__",
     DIALECT_GUESS},
    {"-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda", NO_VALUE, BECOME,
     "-D__CUDACC_EXTENDED_LAMBDA__", DIALECT_GUESS},
    {"-G --device-debug", NO_VALUE, BECOME, "-D__CUDACC_DEBUG__", DIALECT_GUESS},
    {"-ewp --extensible-whole-program", NO_VALUE, BECOME, "-D__CUDACC_EWP__", DIALECT_GUESS},
    {"-noeh --no-exceptions", NO_VALUE, BECOME, "-fno-exceptions", DIALECT_GUESS},
    {"-fopenmp", NO_VALUE, BECOME, "-D_OPENMP=201511", DIALECT_GUESS},
    {"-pthread -nostdinc++ -fsigned-char -funsigned-char -fno-signed-char -fshort-enums -fshort-wchar "
     "-fms-extensions -fdeclspec -fchar8_t -fno-char8_t -fno-operator-names -fno-rtti -fno-exceptions -fwrapv "
     "-fno-strict-overflow -trigraphs -fno-unsigned-char -fno-short-enums -fno-short-wchar -frtti -fexceptions "
     "-fno-wrapv -fstrict-overflow -fno-ms-extensions -fno-pack-struct",
     NO_VALUE, KEEP, NULL, DIALECT_GUESS},
    {"-fpack-struct -ftemplate-depth= -fconstexpr-depth= -fconstexpr-steps= -fbracket-depth=", ANY_SUFFIX, KEEP, NULL,
     DIALECT_GUESS},
    {"-Werror --Werror -O --optimize -m --machine -time", VALUE, DROP, NULL, DIALECT_NVCC},
    {"-MT -MQ -MF -MJ -L -l -t -B --threads --library --library-path --dependency-target-name --dependency-output",
     ATTACHED, DROP, NULL, DIALECT_GUESS},
    /* The rest of nvcc's, with a value and without. */
    {"-Xptxas --ptxas-options -Xlinker --linker-options -Xnvlink --nvlink-options -Xcudafe -Xfatbin --fatbin-options "
     "-Xcicc -Xnvvm -Xarchive --archive-options -ccbin --compiler-bindir -arbin --archiver-binary -maxrregcount "
     "--maxrregcount -diag-suppress --diag-suppress -diag-error --diag-error -diag-warn --diag-warn -cudart --cudart "
     "-cudadevrt --cudadevrt -odir --output-directory -keep-dir --keep-dir -ftz --ftz -prec-div --prec-div -prec-sqrt "
     "--prec-sqrt -fmad --fmad -dopt --dopt -split-compile --split-compile -split-compile-extended "
     "--split-compile-extended -compress-mode --compress-mode -target-dir --target-directory -ldir "
     "--libdevice-directory --time -Ofc --Ofast-compile -static-global-template-stub --static-global-template-stub "
     "-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility -ftemplate-depth --ftemplate-depth "
     "-ftemplate-backtrace-limit --ftemplate-backtrace-limit -frandom-seed --frandom-seed -e --entries -opt-info "
     "--optimization-info -fdevice-time-trace --fdevice-time-trace -run-args --run-args -idp --input-drive-prefix -ddp "
     "--dependency-drive-prefix -dp --drive-prefix -hls --host-linker-script -brief-diag --brief-diagnostics -jtd "
     "--jump-table-density -device-stack-protector --device-stack-protector -sanitize --sanitize -qpp-config "
     "--qpp-config",
     VALUE, DROP, NULL, DIALECT_GUESS},
    {"-c --compile -cuda --cuda -ptx --ptx -cubin --cubin -fatbin --fatbin -optix-ir --optix-ir -ltoir --ltoir -dlink "
     "--device-link -nodlink --no-device-link -dlto --dlink-time-opt -lto --lto -gen-opt-lto --gen-opt-lto -lib --lib "
     "-shared --shared -link --link -r --relocatable-link --host-relocatable-link -v --verbose -w --disable-warnings "
     "-pg --profile --debug -lineinfo --generate-line-info -src-in-ptx --source-in-ptx -use_fast_math --use_fast_math "
     "-keep --keep -save-temps --save-temps -res-usage --resource-usage -MD -MMD -MP --generate-dependency-targets "
     "--generate-dependencies-with-compile --generate-nonsystem-dependencies-with-compile -objtemp --objdir-as-tempdir "
     "-allow-unsupported-compiler --allow-unsupported-compiler -extra-device-vectorization "
     "--extra-device-vectorization -err-no --display-error-number -no-err-no --no-display-error-number -no-compress "
     "--no-compress -use-local-env --use-local-env --force-cl-env-setup -nohdinitlist "
     "--no-host-device-initializer-list -nohdmoveforward --no-host-device-move-forward --m64 -noprof "
     "--dont-use-profile --no-align-double -keep-device-functions --keep-device-functions -astoolspatch "
     "--compile-as-tools-patch -aug-hls --augment-host-linker-script -reloc-ptx --relocatable-ptx -jobserver "
     "--jobserver",
     NO_VALUE, DROP, NULL, DIALECT_GUESS},
    /* clang's, hipcc's and the host compilers'. */
    {"-Xcuda-ptxas -Xcuda-fatbinary -Xassembler -Xanalyzer -mllvm -target --target --rocm-device-lib-path "
     "--hip-device-lib-path --hip-device-lib --hip-version --gpu-max-threads-per-block --ptxas-path -resource-dir "
     "-include-pch --param -rpath -u -z -T -cuid --cuda-feature --cuda-include-ptx --no-cuda-include-ptx "
     "--offload-compression-level --offload-jobs -parallel-jobs -rtlib --rtlib -unwindlib --unwindlib --ld-path "
     "--gcc-triple --driver-mode --serialize-diagnostics -serialize-diagnostics -dumpdir -dumpbase "
     "--system-header-prefix --no-system-header-prefix --gpu-instrument-lib --hipstdpar-path -specs",
     VALUE, DROP, NULL, DIALECT_GUESS},
    {"-S -s -H -MG -static -static-pie -static-libgcc -static-libstdc++ -rdynamic -pipe -pie -no-pie -pedantic "
     "--pedantic -pedantic-errors --coverage -emit-llvm --emit-static-lib --cuda-device-only --cuda-host-only "
     "--cuda-compile-host-device --offload-device-only --offload-host-only --offload-host-device --offload-link "
     "--no-cuda-version-check --cuda-path-ignore-env --cuda-noopt-device-debug --no-cuda-noopt-device-debug "
     "-nocudalib -nocudainc -nogpulib -nogpuinc --offloadlib --no-offloadlib --offload-inc --no-offload-inc "
     "-nohipwrapperinc -no-hip-rt --hip-link --no-gpu-bundle-output --gpu-bundle-output --genco --offload-compress "
     "--no-offload-compress --offload-new-driver --no-offload-new-driver --hipstdpar --hipcc-func-supp "
     "--hipcc-no-func-supp -use-staticlib -use-sharedlib -nostdlib -nostdlib++ -nodefaultlibs -nostartfiles "
     "-no-canonical-prefixes -canonical-prefixes --no-default-config -Qunused-arguments -integrated-as "
     "-no-integrated-as --start-no-unused-arguments --end-no-unused-arguments",
     NO_VALUE, DROP, NULL, DIALECT_GUESS},
    {"-Xarch_ -Xoffload- -Xopenmp-target", ANY_SUFFIX_AND_VALUE, DROP, NULL, DIALECT_GUESS},
    {"-W --W -f --forward-unknown -m -O -g -R -save-temps= --save-temps=", ANY_SUFFIX, DROP, NULL, DIALECT_GUESS},
};

const char *const flags_variables[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND", NULL};

typedef struct {
    Arena *arena;
    const char *directory, *own_directory; /* where paths start now, and where the command runs */
    CompilerFlags *flags;
    int depth;
    Strings settings;                   /* words that may set a variable, as NAME=VALUE */
    Strings host_words, frontend_words; /* a flag and its value may be forwarded apart, so they are read together */
} Reader;

/* ---- Words ---- */

Strings flags_split(Arena *arena, const char *command)
{
    Strings words = {0};
    for (const char *at = command; *(at += strspn(at, " \t\r\n"));) {
        if (string_starts_with(at, "\\\n") || string_starts_with(at, "\\\r\n")) {
            at++; /* the line goes on */
            continue;
        }
        Text word = {.arena = arena};
        char quote = 0;
        for (; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
            if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                text_add_bytes(&word, ++at, 1);
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                text_add_bytes(&word, at, 1);
        }
        VEC_PUSH(arena, words, text_string(&word));
    }
    return words;
}

/* nvcc's lists: a comma separates, unless it is escaped or within quotes or parentheses. */
static Strings split_list(Arena *arena, const char *list)
{
    Strings items = {0};
    Text item = {.arena = arena};
    int depth = 0;
    bool quoted = false;
    for (const char *at = list;; at++) {
        if (!*at || (*at == ',' && !quoted && depth <= 0)) {
            if (item.length)
                VEC_PUSH(arena, items, text_string(&item));
            if (!*at)
                return items;
            item = (Text){.arena = arena};
            continue;
        }
        quoted ^= *at == '"';
        depth += (*at == '(') - (*at == ')');
        at += *at == '\\' && at[1] == ',';
        text_add_bytes(&item, at, 1);
    }
}

static Strings values_of(const Reader *reader, Dialect dialect, const char *value)
{
    if (dialect == DIALECT_NVCC)
        return split_list(reader->arena, value);
    Strings one = {0};
    VEC_PUSH(reader->arena, one, value);
    return one;
}

/* ---- Matching ---- */

typedef struct {
    const Rule *rule;
    size_t length; /* of the name */
} Match;

static bool name_matches(const char *word, const char *name, size_t length, Shape shape)
{
    if (strncmp(word, name, length) != 0)
        return false;
    const char next = word[length];
    const bool is_long = name[1] == '-';
    return !next || shape >= ANY_SUFFIX || (shape != NO_VALUE && next == '=') || (shape == ATTACHED && !is_long);
}

static Match find_rule(const char *word, Dialect dialect)
{
    Match best = {0};
    for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (rule->only != DIALECT_GUESS && rule->only != dialect)
            continue;
        for (const char *name = rule->names; *name;) {
            const size_t length = strcspn(name, " ");
            if (length > best.length && name_matches(word, name, length, rule->shape))
                best = (Match){rule, length};
            name += length + (name[length] == ' ');
        }
    }
    return best;
}

/* ---- Actions ---- */

static bool read_words(Reader *reader, Strings words, Dialect dialect);

static void emit(const Reader *reader, const char *argument)
{
    VEC_PUSH(reader->arena, reader->flags->arguments, argument);
}

static bool read_response_file(Reader *reader, const char *name, Dialect dialect)
{
    const char *path = path_join(reader->arena, reader->directory, name);
    if (reader->depth == DEEPEST_RESPONSE_FILE)
        return diagnose_error("the response file '%s' includes itself", path);
    if (is_stream(path))
        return diagnose_error("the response file '%s' is a pipe, which can be read only once", path);
    size_t length;
    const char *text = file_read(reader->arena, path, &length);
    if (!text)
        return diagnose_error("cannot read the response file '%s': %s", path, strerror(errno));
    if (strlen(text) != length)
        return diagnose_error("the response file '%s' has NUL bytes; if it is UTF-16, convert it to UTF-8", path);
    text += string_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    VEC_PUSH(reader->arena, reader->flags->response_files, path);
    reader->depth++;
    const bool read = read_words(reader, flags_split(reader->arena, text), dialect);
    reader->depth--;
    return read;
}

static void add_architecture(const Reader *reader, const char *name)
{
    /* What nvcc 13 means by these. */
    if (string_equal(name, "all-major"))
        name = "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120";
    else if (string_equal(name, "all"))
        name = "sm_75 sm_80 sm_86 sm_87 sm_88 sm_89 sm_90 sm_100 sm_103 sm_110 sm_120 sm_121";
    strings_append(reader->arena, &reader->flags->architectures, string_split(reader->arena, name, ' '));
}

/* Finds the names in "sm_80", "arch=compute_80,code=[sm_80,compute_80]" and "gfx90a:xnack+" alike. */
static Strings architectures_in(Arena *arena, const char *value)
{
    static const char separators[] = ",;=[]\\\"' ";
    Strings names = {0};
    for (const char *at = value; *(at += strspn(at, separators));) {
        const char *word = string_slice(arena, at, strcspn(at, separators));
        at += strlen(word);
        if (*at != '=')
            VEC_PUSH(arena, names, string_slice(arena, word, strcspn(word, ":")));
    }
    return names;
}

static void change_architectures(const Reader *reader, const char *value, bool adds)
{
    Strings *all = &reader->flags->architectures;
    const Strings names = architectures_in(reader->arena, value);
    size_t kept = 0;
    VEC_FOR (name, *all)
        if (adds || !(strings_contain(names, name) || strings_contain(names, "all")))
            all->items[kept++] = name;
    all->count = kept;
    VEC_FOR (name, names)
        if (adds)
            add_architecture(reader, name);
}

static void add_paths(const Reader *reader, const Rule *rule, Strings names)
{
    VEC_FOR (name, names) {
        const char *path = path_join(reader->arena, reader->directory, name);
        emit(reader, rule->clang);
        emit(reader, rule->action == PRE_INCLUDE && !file_exists(path) ? name : path);
    }
}

/* nvcc hands a macro to a shell, between double quotes, so \" is a quote. */
static void add_macros(const Reader *reader, const Rule *rule, Strings macros, Dialect dialect)
{
    VEC_FOR (macro, macros) {
        Text text = {.arena = reader->arena};
        text_add(&text, rule->clang);
        for (const char *at = macro; *at; at++)
            if (dialect != DIALECT_NVCC || at[0] != '\\' || at[1] != '"')
                text_add_bytes(&text, at, 1);
        emit(reader, text_string(&text));
    }
}

/* libclang refuses a wrong one without saying why. */
static void add_standard(const Reader *reader, const char *flag)
{
    const char *year = strstr(flag, "++");
    const bool has_family = string_starts_with(flag, "-std=c++") || string_starts_with(flag, "-std=gnu++");
    if (has_family && year && strlen(year) == 4 &&
        strstr("++98++03++0x++11++1y++14++1z++17++2a++20++2b++23++2c++26", year))
        emit(reader, flag);
    else
        VEC_PUSH(reader->arena, reader->flags->unknown, flag);
}

static void add_host_flags(Reader *reader, const char *value)
{
    const Strings items = split_list(reader->arena, value);
    VEC_FOR (item, items)
        strings_append(reader->arena, &reader->host_words, flags_split(reader->arena, item));
}

static bool add_options_files(Reader *reader, const char *value)
{
    const Strings names = split_list(reader->arena, value);
    VEC_FOR (name, names)
        if (!read_response_file(reader, name, DIALECT_NVCC))
            return false;
    return true;
}

static Language language_named(const char *name)
{
    if (string_equal(name, "cu") || string_equal(name, "cuda"))
        return LANGUAGE_CUDA;
    if (string_equal(name, "none"))
        return LANGUAGE_BY_NAME;
    return string_equal(name, "hip") ? LANGUAGE_HIP : LANGUAGE_OTHER;
}

static bool apply_rule(Reader *reader, const Rule *rule, const char *word, const char *value, Dialect dialect)
{
    CompilerFlags *flags = reader->flags;
    switch (rule->action) {
    case DROP:
        break;
    case KEEP:
        emit(reader, word);
        break;
    case BECOME:
        emit(reader, rule->clang);
        break;
    case MACRO:
        add_macros(reader, rule, values_of(reader, dialect, value), dialect);
        break;
    case DIRECTORY:
    case PRE_INCLUDE:
        add_paths(reader, rule, values_of(reader, dialect, value));
        break;
    case JOIN:
        emit(reader, string_format(reader->arena, "%s%s", rule->clang, value));
        break;
    case STANDARD:
        add_standard(reader, string_format(reader->arena, "%s%s", rule->clang, value));
        break;
    case HOST_FLAGS:
        add_host_flags(reader, value);
        break;
    case FRONTEND_FLAG:
        VEC_PUSH(reader->arena, reader->frontend_words, value);
        break;
    case FRONTEND_FLAGS:
        strings_append(reader->arena, &reader->frontend_words, string_split(reader->arena, value, ','));
        break;
    case WORKING_DIRECTORY:
        reader->directory = *value ? path_join(reader->arena, reader->own_directory, value) : reader->own_directory;
        VEC_PUSH(reader->arena, reader->host_words, string_format(reader->arena, "-working-directory=%s", value));
        VEC_PUSH(reader->arena, reader->frontend_words, VEC_LAST(reader->host_words));
        break;
    case OPTIONS_FILE:
        return add_options_files(reader, value);
    case ARCHITECTURE:
    case NO_ARCHITECTURE:
        change_architectures(reader, value, rule->action == ARCHITECTURE);
        break;
    case LANGUAGE:
        flags->language = language_named(value);
        break;
    case RELOCATABLE:
    case NOT_RELOCATABLE:
        flags->is_relocatable = rule->action == RELOCATABLE && !string_equal(value, "false");
        break;
    case DEFAULT_STREAM:
        if (string_equal(value, "per-thread"))
            emit(reader, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1");
        break;
    case RESTRICT:
        flags->pointers_are_restrict = true;
        break;
    case PREPROCESS:
        flags->only_preprocesses = true;
        break;
    case RUN:
        flags->runs_program = true;
        break;
    case OUTPUT:
        flags->output = value;
        break;
    case CUDA_PATH:
        flags->cuda_path = path_join(reader->arena, reader->directory, value);
        break;
    case HIP_PATH:
        flags->hip_path = path_join(reader->arena, reader->directory, value);
        break;
    case WAVE_SIZE:
        flags->has_wide_waves = string_equal(word, "-mwavefrontsize64");
        break;
    }
    return true;
}

/* Reads the option at words[*index], and moves *index to its last word. */
static bool read_option(Reader *reader, Strings words, size_t *index, Dialect dialect)
{
    const char *word = words.items[*index];
    const Match match = find_rule(word, dialect);
    if (!match.rule) {
        VEC_PUSH(reader->arena, reader->flags->unknown, word);
        return true;
    }
    const Shape shape = match.rule->shape;
    const char *value = shape == ANY_SUFFIX_AND_VALUE ? "" : word + match.length;
    if (!*value && shape != NO_VALUE && shape != ANY_SUFFIX) {
        const char *next = *index + 1 < words.count ? words.items[*index + 1] : NULL;
        /* These take a value from nvcc and none from clang, and the dialect may be a guess. */
        if (match.rule->only == DIALECT_NVCC && (!next || next[0] == '-'))
            return true;
        if (!next)
            return diagnose_error("the compiler flag '%s' needs a value", word);
        value = next;
        ++*index;
    } else if (*value == '=') {
        value++;
    }
    Strings written = {0};
    VEC_PUSH(reader->arena, written, word);
    if (words.items[*index] != word)
        VEC_PUSH(reader->arena, written, value);
    VEC_PUSH(reader->arena, reader->flags->as_written, written);
    return apply_rule(reader, match.rule, word, value, dialect);
}

static bool read_words(Reader *reader, Strings words, Dialect dialect)
{
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (word[0] == '@') {
            if (!read_response_file(reader, word + 1, dialect))
                return false;
        } else if (word[0] != '-' || !word[1]) {
            VEC_PUSH(reader->arena, reader->flags->operands, word);
            VEC_PUSH(reader->arena, reader->flags->operand_languages, reader->flags->language);
        } else if (!read_option(reader, words, &i, dialect)) {
            return false;
        }
    }
    return true;
}

/* ---- Commands ---- */

static Dialect find_dialect(const char *compiler, Strings words)
{
    if (compiler)
        return strstr(path_name(compiler), "nvcc") ? DIALECT_NVCC : DIALECT_CLANG;
    VEC_FOR (word, words)
        if (string_starts_with(word, "--cuda-") || string_starts_with(word, "--offload-") ||
            string_starts_with(word, "--amdgpu-") || string_equal(word, "cuda") || string_equal(word, "-xcuda") ||
            string_equal(word, "hip") || string_equal(word, "-xhip"))
            return DIALECT_CLANG;
    return DIALECT_NVCC;
}

static bool read_environment(Reader *reader, const char *variable)
{
    const char *value = getenv(variable), *prefix = string_format(reader->arena, "%s=", variable);
    VEC_FOR (setting, reader->settings)
        if (string_starts_with(setting, prefix))
            value = setting + strlen(prefix);
    return !value || read_words(reader, flags_split(reader->arena, value), reader->flags->dialect);
}

/* Only what bears on the parse is taken: the operands and outputs among forwarded words are not the command's. */
static bool read_forwarded(Reader *reader, Strings words, Strings *arguments)
{
    CompilerFlags *own = reader->flags, forwarded = {.arguments = *arguments, .response_files = own->response_files};
    Reader nested = {.arena = reader->arena,
                     .directory = reader->own_directory,
                     .own_directory = reader->own_directory,
                     .flags = &forwarded};
    const bool read = read_words(&nested, words, DIALECT_CLANG);
    *arguments = forwarded.arguments;
    own->response_files = forwarded.response_files;
    return read;
}

/* The order decides between two -D or -I: nvcc puts the host compiler's flags first, and -Wp's come last. */
static bool merge_forwarded(Reader *reader)
{
    Strings arguments = {0};
    if (!read_forwarded(reader, reader->host_words, &arguments))
        return false;
    strings_append(reader->arena, &arguments, reader->flags->arguments);
    if (!read_forwarded(reader, reader->frontend_words, &arguments))
        return false;
    reader->flags->arguments = arguments;
    if (reader->flags->is_relocatable) {
        emit(reader, "-fgpu-rdc");
        emit(reader, "-D__CUDACC_RDC__");
    }
    return true;
}

bool flags_translate_with(Arena *arena, Strings settings, const char *compiler, Strings words, const char *directory,
                          CompilerFlags *flags)
{
    *flags = (CompilerFlags){.dialect = find_dialect(compiler, words)};
    flags->compiler_is_hipcc = compiler && strstr(path_name(compiler), "hipcc");
    Reader reader = {
        .arena = arena, .directory = directory, .own_directory = directory, .flags = flags, .settings = settings};
    const bool is_nvcc = flags->dialect == DIALECT_NVCC;
    return (!is_nvcc || read_environment(&reader, "NVCC_PREPEND_FLAGS")) &&
           read_words(&reader, words, flags->dialect) && (!is_nvcc || read_environment(&reader, "NVCC_APPEND_FLAGS")) &&
           (!flags->compiler_is_hipcc || read_environment(&reader, "HIPCC_COMPILE_FLAGS_APPEND")) &&
           merge_forwarded(&reader);
}

bool flags_translate(Arena *arena, const char *compiler, Strings words, const char *directory, CompilerFlags *flags)
{
    return flags_translate_with(arena, (Strings){0}, compiler, words, directory, flags);
}

void flags_append_from(Arena *arena, Strings *words, Strings more, const char *directory)
{
    VEC_PUSH(arena, *words, string_format(arena, "-working-directory=%s", directory));
    strings_append(arena, words, more);
    VEC_PUSH(arena, *words, "-working-directory=");
}

Language flags_language(const CompilerFlags *flags, const char *path)
{
    /* nvcc's -x holds for every operand, and clang's for those after it. */
    Language language = flags->language;
    for (size_t i = 0; i < flags->operands.count && flags->dialect == DIALECT_CLANG; i++)
        if (string_equal(path_name(flags->operands.items[i]), path_name(path)))
            language = flags->operand_languages.items[i];
    if (language != LANGUAGE_BY_NAME)
        return language;
    const bool is_cuda = string_ends_with(path, ".cu") || string_ends_with(path, ".cuh");
    const bool is_cxx =
        string_ends_with(path, ".cpp") || string_ends_with(path, ".cc") || string_ends_with(path, ".cxx");
    if (string_ends_with(path, ".hip") || (flags->compiler_is_hipcc && (is_cuda || is_cxx)))
        return LANGUAGE_HIP;
    return is_cuda ? LANGUAGE_CUDA : LANGUAGE_OTHER;
}

Strings flags_values(Arena *arena, Strings arguments, const char *flag)
{
    Strings values = {0};
    for (size_t i = 0; i + 1 < arguments.count; i++)
        if (string_equal(arguments.items[i], flag))
            VEC_PUSH(arena, values, arguments.items[++i]);
    return values;
}
