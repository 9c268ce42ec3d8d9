#include "transforms/promotion/reads.h"

#include "analysis/values/scope.h"
#include "core/support/source_tokens.h"
#include "core/support/text.h"
#include "transforms/pipelines/alias_check.h"
#include "transforms/promotion/sizes.h"
#include "transforms/promotion/terms.h"
#include "transforms/promotion/tiles.h"

#include <string.h>

enum {
    FEWEST_READERS = 8,
    /* The L1 cache serves a shorter loop, or a stencil below 7 x 7, as well as a tile would. */
    FEWEST_ITERATIONS = 64,
    FEWEST_NEST_ITERATIONS = 48,
    TYPICAL_ITERATIONS = 8,
    MOST_KEPT_BYTES = 128,
};

/* ---- Types ---- */

/* The user's own words, so that a macro or a template parameter keeps deciding the tile's type. NULL unless the
 * parameter is declared as `const T *name` or the like. */
static const char *element_words(const Subject *subject, const Variable *array, const Stmt *loop)
{
    const Span parameters = subject->kernel->function->parameters_span;
    if (!span_editable(array->name_span) || !span_contains(parameters, array->name_span))
        return NULL;
    const SourceFile *file = parameters.file;
    const size_t name = source_token_from(file, array->name_span.begin),
                 first = source_token_from(file, parameters.begin);
    size_t start = name;
    while (start > first && !source_token_in(file, start - 1, ","))
        start--;
    Text words = {.arena = subject->arena};
    int pointers = source_token_in(file, name + 1, "[");
    for (size_t i = start; i < name; i++) {
        const char *word = span_text(subject->arena, source_token_span(file, i));
        const bool is_type = pointers == source_token_in(file, name + 1, "[");
        if (source_token_in(file, i, "*") && words.length)
            pointers++;
        else if (!source_token_is_word(file, i) || file->tokens.items[i].in_directive ||
                 name_is_hidden(subject->facts, word, loop))
            return NULL;
        else if (is_type && !source_token_in(file, i, "const struct"))
            text_addf(&words, "%s%s", words.length ? " " : "", word);
    }
    return words.length && pointers == 1 ? text_string(&words) : NULL;
}

static bool has_written_cast(const Term *address)
{
    return address && address->type->kind == TYPE_POINTER &&
           ((address->kind == TERM_CAST && !address->is_implicit) || has_written_cast(address->a));
}

/* NULL if the tile's type cannot be written so that it follows the array's in every build. */
static const char *element_type(const Promotion *p, const SharedRead *read)
{
    const Subject *subject = p->subject;
    const Variable *array = read->parameter;
    const Stmt *loop = p->counted.loop;
    if (array && array->type->element == read->type && !has_written_cast(read->address) &&
        element_words(subject, array, loop))
        return element_words(subject, array, loop);
    const char *spelling = read->type->spelling;
    const bool is_plain_name = !strpbrk(spelling, "([") && !name_is_hidden(subject->facts, spelling, loop);
    if (!type_constants(subject->kernel, read->address->constants) && is_plain_name)
        return spelling;
    const Term *address = term_strip(read->address);
    const bool is_own_field = array && read->field && address->kind == TERM_MEMBER &&
                              string_equal(address->text, read->field) && address->a->type == array->type;
    return is_own_field && variable_is_visible(subject->facts, array, loop)
               ? string_format(subject->arena, "decltype(%s->%s)", array->name, read->field)
               : NULL;
}

/* ---- Aliasing ---- */

/* Pairs the read with each write of the kernel that may hit it. False if a test cannot tell one of them apart. */
static bool add_early_reads(const Subject *subject, const SharedRead *read, EarlyReads *early_reads)
{
    VEC_FOR (member, read->loads) {
        const Access *source = facts_of(subject->facts, member.load)->accesses.items[0];
        VEC_FOR (stmt, subject->kernel->statements) {
            VEC_FOR (access, facts_of(subject->facts, stmt)->accesses) {
                if (!access->writes || !may_alias_in_global(&subject->aliasing, access, source))
                    continue;
                if (!read->parameter || !are_through_two_parameters(source, access))
                    return false;
                VEC_PUSH(subject->arena, *early_reads, (EarlyRead){source, access});
            }
        }
    }
    return true;
}

/* The tests for the reads so far that need one, and for `read`. Empty if there can be none. */
static AliasTests alias_tests_with(const Promotion *p, const SharedRead *read)
{
    EarlyReads early_reads = {0};
    VEC_FOR (staged, p->reads)
        if (staged.is_tested)
            add_early_reads(p->subject, &staged.read, &early_reads);
    VEC_FOR (kept, p->kept)
        if (kept.is_tested)
            add_early_reads(p->subject, &kept.read, &early_reads);
    if (!add_early_reads(p->subject, read, &early_reads))
        return (AliasTests){0};
    ConstantSet constants = 0;
    const AliasTests tests =
        alias_tests_in_kernel(&(Plan){.arena = p->subject->arena, .subject = p->subject}, early_reads, &constants);
    return constants ? (AliasTests){0} : tests;
}

/* ---- Rounding ---- */

/* True if the loop would not change the term once it is known to write none of its loads. Sets *has_read if the read is
 * among those. */
static bool is_hoistable(const Term *term, LoopSet loop, const SharedRead *read, bool *has_read)
{
    if (!term || term->loops < loop)
        return true;
    VEC_FOR (member, read->loads)
        *has_read |= term->kind == TERM_LOAD && term->stmt == member.load;
    return term->kind != TERM_CARRIED && term->kind != TERM_SUMMARY && term->kind != TERM_UNKNOWN &&
           is_hoistable(term->a, loop, read, has_read) && is_hoistable(term->b, loop, read, has_read) &&
           is_hoistable(term->c, loop, read, has_read);
}

static bool adds_hoistable_product(const Term *term, LoopSet loop, const SharedRead *read)
{
    if (!term || term->loops < loop || term->kind == TERM_CARRIED || term->kind == TERM_LOAD)
        return false;
    for (int side = 0; side < 2 && term->kind == TERM_BINARY && term->op <= OP_SUB && term->type->kind == TYPE_FLOAT;
         side++) {
        const Term *operand = side ? term->b : term->a;
        while (operand->kind == TERM_NAMED || operand->kind == TERM_UNARY)
            operand = operand->a;
        bool has_read = false;
        if (operand->kind == TERM_BINARY && operand->op == OP_MUL && is_hoistable(operand, loop, read, &has_read) &&
            has_read)
            return true;
    }
    return adds_hoistable_product(term->a, loop, read) || adds_hoistable_product(term->b, loop, read) ||
           adds_hoistable_product(term->c, loop, read);
}

/* A store that may alias a load, or a condition around it, keeps a compiler from moving it out of a loop. Once that is
 * gone it may move a product of the load too, which is then rounded before it is added where it was fused before. */
static bool frees_a_product(const Promotion *p, const StagedRead *staged)
{
    const Facts *facts = p->subject->facts;
    if (!staged->is_tested && (staged->read.rank || !staged->read.skips_itself))
        return false;
    STMT_WALK (stmt, p->subject->kernel, p->counted.loop->body) {
        const StmtFacts *known = facts_of(facts, stmt);
        const LoopSet loop = facts_of(facts, stmt_loop(stmt))->loop;
        if (adds_hoistable_product(known->value, loop, &staged->read) ||
            adds_hoistable_product(known->condition, loop, &staged->read))
            return true;
    }
    return false;
}

/* ---- Choosing ---- */

static bool is_named_in(Arena *arena, const char *names, const char *array)
{
    const Strings listed = string_split(arena, names, ',');
    return !*names || strings_contain(listed, string_slice(arena, array, strcspn(array, ".")));
}

static bool changes_by_strip(const SharedRead *read)
{
    return indices_of_box(read) & by_loop(0);
}

/* The elements that a thread would hold, if it reads the same ones in each iteration and they are few; else 0. */
static int64_t kept_elements(const Promotion *p, const SharedRead *read)
{
    const int level = own_row_level(read);
    if (!read->rank || level == NO_INDEX || tile_readers(p, read) > 1)
        return !read->rank;
    const int64_t count = iterations_of(p, &read->nest.loops[level]);
    return count * read->type->size <= MOST_KEPT_BYTES ? count : 0;
}

SharedReads reads_worth_trying(const Promotion *p, SharedReads reads, const char *names)
{
    SharedReads kept = {0};
    bool any_changes = false;
    VEC_FOR (read, reads) {
        if (!kept_elements(p, &read) &&
            ((names && !is_named_in(p->subject->arena, names, read.array)) || !tile_can_hold(p, &read) ||
             tile_readers(p, &read) < (names ? 2 : FEWEST_READERS)))
            continue;
        VEC_PUSH(p->subject->arena, kept, read);
        any_changes |= changes_by_strip(&read);
    }
    return any_changes ? kept : (SharedReads){0};
}

static bool can_describe(const Promotion *p, const SharedRead *read)
{
    Promotion trial = *p;
    StagedRead staged = {.read = *read};
    Terms tests = {0};
    trial.vote = VOTE_ALL;
    tile_measure(&trial, &staged);
    return tile_describe(&trial, &staged, &tests);
}

static void choose_kept(Promotion *p, SharedReads reads)
{
    int64_t bytes = 0;
    VEC_FOR (read, reads) {
        const int64_t size = kept_elements(p, &read) * read.type->size;
        if (!size || read.type->is_constructed || bytes + size > MOST_KEPT_BYTES)
            continue;
        const Stmt *writer = writer_of(p->subject, p->counted.loop, read.loads.items[0].load);
        StagedRead kept = {.read = read, .element = element_type(p, &read), .is_tested = writer};
        const AliasTests tests = writer ? alias_tests_with(p, &read) : p->alias_tests;
        if ((writer && !tests.count) || !kept.element || frees_a_product(p, &kept) ||
            !register_describe(p, &kept, &(Terms){0}))
            continue;
        VEC_PUSH(p->subject->arena, p->kept, kept);
        p->alias_tests = tests;
        bytes += size;
    }
}

const Reason *reads_choose(Promotion *p, SharedReads reads)
{
    const Subject *subject = p->subject;
    const Reason *reason = NULL;
    bool any_changes = false;
    VEC_FOR (read, reads) {
        if (kept_elements(p, &read) || !tile_can_hold(p, &read))
            continue;
        const Stmt *load = read.loads.items[0].load, *writer = writer_of(subject, p->counted.loop, load);
        const StagedRead staged = {.read = read, .element = element_type(p, &read), .is_tested = writer};
        const AliasTests tests = writer ? alias_tests_with(p, &read) : p->alias_tests;
        if (writer && (!tests.count || frees_a_product(p, &staged))) {
            reason = refusal(subject->arena, REASON_SOURCE_MAY_BE_WRITTEN, writer, "this may write it",
                             "not promoted: the loop may write '%s'", read.array);
        } else if (!staged.element || !can_describe(p, &read)) {
            reason =
                refusal(subject->arena, REASON_ADDRESS_NOT_AHEAD, load, "it is read here",
                        "not promoted: the address or the type of '%s' cannot be written before the loop", read.array);
        } else {
            VEC_PUSH(subject->arena, p->reads, staged);
            p->alias_tests = tests;
            any_changes |= changes_by_strip(&read);
        }
    }
    p->reads.count = any_changes ? p->reads.count : 0;
    if (any_changes)
        choose_kept(p, reads);
    return reason;
}

/* ---- Gain ---- */

static double weight_of(const Stmt *access)
{
    double weight = (double)access->access.type->size;
    for (const Stmt *loop = stmt_loop(access); loop; loop = stmt_loop(loop))
        weight *= TYPICAL_ITERATIONS;
    return weight;
}

static bool is_staged(const Promotion *p, const Stmt *load)
{
    VEC_FOR (staged, p->reads)
        VEC_FOR (site, staged.read.sites)
            if (VEC_HAS(site.loads, load))
                return true;
    return false;
}

double reads_weight(const Promotion *p)
{
    double weight = 0;
    STMT_WALK (load, p->subject->kernel, p->counted.loop)
        weight += is_staged(p, load) ? weight_of(load) : 0;
    return weight;
}

/* What a thread still moves by itself, at new addresses in each iteration. */
static double unshared_weight(const Promotion *p)
{
    const Facts *facts = p->subject->facts;
    double weight = 0;
    STMT_WALK (access, p->subject->kernel, p->counted.loop) {
        const StmtFacts *known = facts_of(facts, access);
        if ((access->kind == STMT_LOAD || access->kind == STMT_STORE) && known->accesses.count &&
            known->accesses.items[0]->spaces & SPACE_GLOBAL && known->address->varies &&
            known->address->loops & facts_of(facts, p->counted.loop)->loop && !is_staged(p, access))
            weight += weight_of(access);
    }
    return weight;
}

/* Those of the longest nest that has a staged read; 0 if they are not constant. */
static int64_t nest_iterations(const Promotion *p, bool *is_nest)
{
    int64_t most = 0;
    VEC_FOR (staged, p->reads) {
        int64_t iterations = 1;
        for (int level = 0; level < staged.read.nest.depth && iterations < FEWEST_ITERATIONS; level++)
            iterations *= iterations_of(p, &staged.read.nest.loops[level]);
        if (!iterations)
            return 0;
        *is_nest |= staged.read.nest.depth > 1;
        most = iterations > most ? iterations : most;
    }
    return most;
}

const Reason *reads_check_gain(const Promotion *p)
{
    Arena *arena = p->subject->arena;
    const Facts *facts = p->subject->facts;
    const Stmt *loop = p->counted.loop;
    bool is_nest = false;
    const int64_t iterations = nest_iterations(p, &is_nest);
    if (iterations && iterations < (is_nest ? FEWEST_NEST_ITERATIONS : FEWEST_ITERATIONS))
        return refusal(arena, REASON_NO_GAIN, loop, "this loop",
                       "not promoted: the cache serves a loop of %d iterations as well", (int)iterations);
    /* Unrolling keeps such an array in registers, and a strip's start is no constant. */
    STMT_WALK (stmt, p->subject->kernel, loop)
        VEC_FOR (access, facts_of(facts, stmt)->accesses)
            if (access->spaces == SPACE_LOCAL && access->address &&
                access->address->loops & facts_of(facts, loop)->loop && iterations_of(p, &p->counted))
                return refusal(arena, REASON_NO_GAIN, stmt, "here",
                               "not promoted: the loop's counter indexes a local array");
    return reads_weight(p) > unshared_weight(p)
               ? NULL
               : refusal(arena, REASON_NO_GAIN, loop, "this loop",
                         "not promoted: threads share no more than half of what the loop moves");
}
