#include "transforms/instance.h"

#include "transforms/rungs/element.h"
#include "transforms/rungs/tma.h"

#include <string.h>

static const Reason *check_kernel(Arena *arena, const RewriteOptions *options, const Kernel *kernel)
{
    static const ReasonCode codes[] = {[KERNEL_HAS_ERRORS] = REASON_PARSE_ERROR,
                                       [KERNEL_NOT_INSTANTIATED] = REASON_NOT_INSTANTIATED,
                                       [KERNEL_UNSUPPORTED] = REASON_UNSUPPORTED,
                                       [KERNEL_TOO_LARGE] = REASON_TOO_LARGE};
    VEC_FOR (rejected, options->rejected)
        if (span_same(rejected, kernel->function->name_span))
            return refusal(arena, REASON_NOT_EDITABLE, NULL, NULL, "left alone: its rewrite failed the second parse");
    if (kernel->is_off)
        return refusal(arena, REASON_TURNED_OFF, NULL, NULL, "left alone: a comment turns copylift off");
    if (kernel->problem != KERNEL_OK) {
        const Stmt place = {.span = kernel->problem_span};
        const char *why = kernel->problem_text ? kernel->problem_text : reason_meaning(codes[kernel->problem]);
        const bool is_conditional = kernel->problem == KERNEL_UNSUPPORTED && strstr(why, "#if");
        return refusal(arena, codes[kernel->problem], &place,
                       is_conditional ? "here; --pin MACRO fixes a condition to this build's value" : "here",
                       "left alone: %s", why);
    }
    bool is_async = kernel->uses_copylift;
    VEC_FOR (stmt, kernel->statements)
        is_async |= stmt->kind == STMT_ASYNC;
    return is_async ? refusal(arena, REASON_ALREADY_ASYNC, NULL, NULL, "left alone: it already copies asynchronously")
                    : NULL;
}

/* Stores and copies are compared in pairs. */
static const Reason *check_limits(Arena *arena, const Instance *instance)
{
    enum { MOST_COPIES = 256, MOST_WRITES = 2048 };
    size_t writes = 0;
    VEC_FOR (stmt, instance->subject.kernel->statements)
        VEC_FOR (access, facts_of(instance->subject.facts, stmt)->accesses)
            writes += access->writes && access->spaces & (SPACE_GLOBAL | SPACE_SHARED);
    if (instance->copies.count > MOST_COPIES)
        return refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: it has more than %d copies", MOST_COPIES);
    return writes > MOST_WRITES
               ? refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: it has more than %d stores", MOST_WRITES)
               : NULL;
}

const Reason *instance_new(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                           Instance **instance)
{
    const Reason *reason = check_kernel(arena, options, kernel);
    const Facts *facts = reason ? NULL : facts_gather_for_rewrite(arena, kernel);
    if (!facts)
        return reason ? reason
                      : refusal(arena, REASON_TOO_LARGE, NULL, NULL, "left alone: its loops are nested too deeply");
    const Shape requested = {{options->block[0], options->block[1], options->block[2]}};
    const Aliasing aliasing = {
        .kernel = kernel, .parameters_are_distinct = options->assume_no_alias || unit->kernel_pointers_are_restrict};
    Instance *made = *instance = ARENA_NEW(arena, Instance);
    made->launches = launches_of_kernel(arena, facts, requested);
    made->subject = (Subject){arena, unit, kernel, facts, aliasing};
    made->copies = match_copies(&made->subject);
    prefer_accessors(&made->subject, made->copies);
    if (targets_have(options, HAS_TDM) || options_allow_tma(options))
        match_write_backs(&made->subject, &made->copies);
    return check_limits(arena, made);
}
