/* Translates LLVM's NVVM intrinsics to the PTX that they stand for. Most have their instruction's name with another
 * spelling of the type, so only the exceptions are listed; the decoder refuses what comes out wrong. */
#include "verifier/nvidia/ptx.h"

#include "core/support/text.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    const char *intrinsic; /* the start of the name, up to a dot */
    const char *opcode;    /* replaces that start */
    const char *operands;  /* NULL for the results and the arguments in order */
    bool whole;            /* the rest of the name is dropped */
} Spelling;

static const Spelling spellings[] = {
    {"barrier.cta.sync.aligned", "bar.sync", NULL, true},
    {"barrier.cta.sync", "barrier.sync", NULL, true},
    {"barrier.cta.arrive", "barrier.arrive", NULL, true},
    {"barrier.cta.red.popc", "bar.red.popc", NULL, true},
    {"barrier.cta.red.and", "bar.red.and", NULL, true},
    {"barrier.cta.red.or", "bar.red.or", NULL, true},
    {"vote.all.sync", "vote.sync.all", "$0, $2, $1", true},
    {"vote.any.sync", "vote.sync.any", "$0, $2, $1", true},
    {"vote.uni.sync", "vote.sync.uni", "$0, $2, $1", true},
    {"vote.ballot.sync", "vote.sync.ballot", "$0, $2, $1", true},
    {"match.any.sync", "match.any.sync", "$0, $2, $1", true},
    {"match.all.sync", "match.all.sync", "$0|$1, $3, $2", true},
    {"shfl.sync", "shfl.sync", "$0, $2, $3, $4, $1", false},
    {"elect.sync", "elect.sync", "$0|$1, $2", true},
    {"redux.sync.min", "redux.sync.min.s32", NULL, true},
    {"redux.sync.max", "redux.sync.max.s32", NULL, true},
    {"redux.sync.umin", "redux.sync.min.u32", NULL, true},
    {"redux.sync.umax", "redux.sync.max.u32", NULL, true},
    {"cp.async.commit.group", "cp.async.commit_group", NULL, true},
    {"cp.async.wait.group", "cp.async.wait_group", NULL, true},
    {"cp.async.wait.all", "cp.async.wait_all", NULL, true},
    {"cp.async.ca.shared.global.4.s", "cp.async.ca", "$0, $1, 4, $2", true},
    {"cp.async.ca.shared.global.8.s", "cp.async.ca", "$0, $1, 8, $2", true},
    {"cp.async.ca.shared.global.16.s", "cp.async.ca", "$0, $1, 16, $2", true},
    {"cp.async.cg.shared.global.16.s", "cp.async.cg", "$0, $1, 16, $2", true},
    {"cp.async.ca.shared.global.4", "cp.async.ca", "$0, $1, 4", true},
    {"cp.async.ca.shared.global.8", "cp.async.ca", "$0, $1, 8", true},
    {"cp.async.ca.shared.global.16", "cp.async.ca", "$0, $1, 16", true},
    {"cp.async.cg.shared.global.16", "cp.async.cg", "$0, $1, 16", true},
    {"mbarrier.arrive.drop", "mbarrier.arrive_drop", NULL, false},
    {"mbarrier.test.wait", "mbarrier.test_wait", NULL, false},
    {"atomic.add.gen", "atom.add", NULL, false},
    {"atomic.exch.gen", "atom.exch", NULL, false},
    {"atomic.max.gen", "atom.max", NULL, false},
    {"atomic.min.gen", "atom.min", NULL, false},
    {"atomic.inc.gen", "atom.inc.u32", NULL, true},
    {"atomic.dec.gen", "atom.dec.u32", NULL, true},
    {"atomic.and.gen", "atom.and", NULL, false},
    {"atomic.or.gen", "atom.or", NULL, false},
    {"atomic.xor.gen", "atom.xor", NULL, false},
    {"atomic.cas.gen", "atom.cas", NULL, false},
    {"fmin", "min", NULL, false},
    {"fmax", "max", NULL, false},
    {"fabs", "abs", NULL, false},
    {"mulhi", "mul.hi", NULL, false},
    {"floor", "cvt.rmi", NULL, false},
    {"ceil", "cvt.rpi", NULL, false},
    {"trunc", "cvt.rzi", NULL, false},
    {"round", "cvt.rni", NULL, false},
    {"saturate", "cvt.sat", NULL, false},
    {"prmt", "prmt.b32", NULL, false},
    {"lohi.i2d", "mov.b64", "$0, {$1, $2}", true},
    {"d2i.lo", "mov.b64", "{$0, _}, $1", true},
    {"d2i.hi", "mov.b64", "{_, $0}, $1", true},
    {"f2tf32.rna", "cvt.rna.tf32.f32", NULL, true},
    {"reflect", "mov.u32", "$0, 0", true},
};

static const struct {
    const char *llvm, *ptx;
} type_names[] = {
    {"f", "f32"},   {"d", "f64"},   {"h", "f16"},       {"s", "s16"},         {"us", "u16"},
    {"i", "s32"},   {"ui", "u32"},  {"ll", "s64"},      {"ull", "u64"},       {"i16", "s16"},
    {"i32", "s32"}, {"i64", "s64"}, {"v2f16", "f16x2"}, {"v2bf16", "bf16x2"},
};

static const char *ptx_type_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(type_names); i++)
        if (string_equal(name, type_names[i].llvm))
            return type_names[i].ptx;
    return NULL;
}

static const Spelling *find_spelling(const char *name)
{
    for (const Spelling *spelling = spellings; spelling < spellings + COUNT_OF(spellings); spelling++) {
        const size_t length = strlen(spelling->intrinsic);
        if (string_starts_with(name, spelling->intrinsic) && (name[length] == '\0' || name[length] == '.'))
            return spelling;
    }
    return NULL;
}

/* Appends dotted parts. Of the types only the last counts, and pointer types are dropped. */
static void add_parts(Text *text, const char *parts)
{
    const char *type = NULL;
    const Strings split = string_split(text->arena, parts, '.');
    VEC_FOR (part, split) {
        if (ptx_type_name(part) || string_equal(part, "f32") || string_equal(part, "f64"))
            type = ptx_type_name(part) ? ptx_type_name(part) : part;
        else if (*part && !(part[0] == 'p' && isdigit((unsigned char)part[1])))
            text_addf(text, "%s%s", text->length ? "." : "", part);
    }
    if (type)
        text_addf(text, ".%s", type);
}

/* Such as f2i.rn.ftz or ull2d.rz. */
static bool add_conversion(Text *text, const char *name)
{
    const size_t two = strcspn(name, "2"), dot = strcspn(name, ".");
    if (two >= dot || strlen(name + dot) < 3)
        return false;
    const char *from = ptx_type_name(string_slice(text->arena, name, two));
    const char *to = ptx_type_name(string_slice(text->arena, name + two + 1, dot - two - 1));
    if (!from || !to)
        return false;
    text_addf(text, "cvt%.3s%s%s.%s.%s", name + dot, to[0] == 'f' ? "" : "i", name + dot + 3, to, from);
    return true;
}

static const char *read_register(Arena *arena, const char *name)
{
    char *spelled = string_copy(arena, name);
    if (string_starts_with(name, "lanemask."))
        *strchr(spelled, '.') = '_';
    return string_format(arena, "mov.u64 $0, %%%s;", spelled);
}

const char *ptx_for_intrinsic(Arena *arena, const char *name, unsigned result_count, unsigned argument_count)
{
    name += strlen("llvm.nvvm.");
    if (string_starts_with(name, "read.ptx.sreg."))
        return read_register(arena, name + strlen("read.ptx.sreg."));

    Text text = {.arena = arena};
    const Spelling *spelling = find_spelling(name);
    if (spelling) {
        text_add(&text, spelling->opcode);
        if (!spelling->whole)
            add_parts(&text, name + strlen(spelling->intrinsic));
    } else if (!add_conversion(&text, name)) {
        add_parts(&text, name);
    }

    if (spelling && spelling->operands)
        text_addf(&text, " %s", spelling->operands);
    else if (result_count > 1)
        return NULL;
    for (unsigned i = 0; !(spelling && spelling->operands) && i < result_count + argument_count; i++)
        text_addf(&text, "%s $%u", i ? "," : "", i);
    text_add(&text, ";");
    return text_string(&text);
}
