#include "checker/describe.h"

#include "checker/origins.h"
#include "checker/slice.h"
#include "core/support/text.h"

static Span place_of(const Stmt *stmt)
{
    return stmt->span.file ? stmt->span : stmt_source(stmt)->span;
}

static unsigned line_of(const Stmt *stmt)
{
    const Span span = place_of(stmt);
    return span.file ? source_line(span.file, span.begin) : 0;
}

/* Code in a system header is shown at the user's call of it. */
static const Stmt *in_user_code(const Stmt *stmt)
{
    while (stmt->call && !(place_of(stmt).file && place_of(stmt).file->editable))
        stmt = stmt->call;
    return stmt;
}

Span finding_span(const Finding *finding)
{
    return place_of(in_user_code(finding->barrier ? finding->barrier : finding->second->stmt));
}

static void add_call(Text *text, const Stmt *stmt)
{
    const Stmt *call = in_user_code(stmt)->call;
    while (call && call->call)
        call = call->call;
    if (call)
        text_addf(text, " (in the call at line %u)", line_of(call));
}

static const char *name_of(const Variable *variable)
{
    return variable && variable->name ? variable->name : "shared memory";
}

static const char *verb_of(const Access *access)
{
    if (access->stmt->kind == STMT_OPAQUE)
        return access->writes ? "may write" : "may read";
    if (access->stmt->kind == STMT_ASYNC && access->writes)
        return "copies to";
    return access->reads && access->writes ? "updates" : access->writes ? "writes" : "reads";
}

static const char *consequence(HazardKind kind)
{
    switch (kind) {
    case KIND_WARP_SYNCHRONOUS:
        return "with no __syncwarp between";
    case KIND_MISSING_WAIT:
        return "with no wait for the committed copy between";
    case KIND_WAIT_COUNT:
        return "and the wait between lets that group stay in flight";
    case KIND_WAIT_AFTER_BARRIER:
        return "with no barrier after the wait for that copy";
    default:
        return "with no barrier between";
    }
}

/* ---- Witnesses ---- */

static void add_thread(Text *text, const Witness *witness, int which)
{
    const int rank = witness->threads[which], width = (int)witness->shape.size[0], height = (int)witness->shape.size[1];
    if (witness->shape.size[2] > 1)
        text_addf(text, "thread (%d,%d,%d)", rank % width, rank / width % height, rank / width / height);
    else if (height > 1)
        text_addf(text, "thread (%d,%d)", rank % width, rank / width);
    else
        text_addf(text, "thread %d", rank);
}

static const char *element_name(Arena *arena, const Witness *witness, const Access *access)
{
    Text text = {.arena = arena};
    text_add(&text, name_of(witness->object));
    int64_t offset = witness->offset;
    const Type *type = witness->object->type;
    for (; type->kind == TYPE_ARRAY && type->element->size; type = type->element) {
        text_addf(&text, "[%lld]", (long long)(offset / type->element->size));
        offset %= type->element->size;
    }
    if (!offset && type->size >= access->size)
        return text_string(&text);
    return offset ? string_format(arena, "byte %lld of %s", (long long)offset, text_string(&text))
                  : string_format(arena, "the bytes at %s", text_string(&text));
}

static void add_block(Text *text, const CheckedKernel *subject, const Witness *witness)
{
    VEC_FOR (shape, subject->shapes)
        if (subject->shapes.count == 1 && shape_equal(shape, witness->shape))
            return;
    text_addf(text, ", in a block of %lld", (long long)witness->shape.size[0]);
    for (int axis = 1; axis < 3; axis++)
        if (witness->shape.size[axis] > 1 || witness->shape.size[2] > 1)
            text_addf(text, "x%lld", (long long)witness->shape.size[axis]);
}

static void describe_race(const CheckedKernel *subject, const Finding *finding, Text *text, Text *note)
{
    const Witness *witness = &finding->witness;
    const char *element = element_name(text->arena, witness, finding->second);
    text_add(text, "definite race: ");
    add_thread(text, witness, 1);
    text_addf(text, " %s %s", verb_of(finding->second), element);
    add_call(text, finding->second->stmt);
    text_add(text, ", which ");
    add_thread(text, witness, 0);
    text_addf(text, " %s at line %u, %s", verb_of(finding->first), line_of(in_user_code(finding->first->stmt)),
              consequence(finding->kind));
    add_block(text, subject, witness);
    add_thread(note, witness, 0);
    text_addf(note, " %s %s here", verb_of(finding->first), element);
}

/* ---- Missing facts ---- */

static const char *unknown_in(Arena *arena, const Term *term, const char *what)
{
    const Term *found = origin_find(term, TERM_LOAD);
    if (found)
        return string_format(arena, "%s depends on what is loaded at line %u", what,
                             line_of(in_user_code(found->stmt)));
    found = origin_find(term, TERM_UNKNOWN);
    if (found && found->stmt)
        return string_format(arena, "%s depends on a value that is not modelled, from line %u", what,
                             line_of(in_user_code(found->stmt)));
    found = origin_find(term, TERM_PARAMETER);
    return found ? string_format(arena, "%s depends on the argument '%s'", what, name_of(found->variable)) : NULL;
}

static const char *unknown_in_guards(Arena *arena, const Facts *facts, const Stmt *stmt)
{
    const char *fact = NULL;
    for (const PathCondition *path = facts_of(facts, stmt)->path; path && !fact; path = path->outer)
        fact = unknown_in(arena, path->condition, "a guard");
    return fact;
}

static const char *unknown_effects(Arena *arena, const Facts *facts, const Finding *finding)
{
    const Access *ends[] = {finding->first, finding->second};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const Stmt *stmt = ends[i]->stmt;
        if (stmt->opaque || !ends[i]->address)
            return string_format(arena, "it is not known which bytes line %u touches (%s)", line_of(in_user_code(stmt)),
                                 stmt->opaque && stmt->opaque->what ? stmt->opaque->what : "code that is not modelled");
    }
    VEC_FOR (stmt, facts->kernel->statements)
        if (may_synchronise_unseen(facts, stmt) && (stmt->kind == STMT_ASYNC || stmt->id > ends[0]->stmt->id) &&
            stmt->id < ends[1]->stmt->id)
            return string_format(arena,
                                 stmt->opaque ? "whether line %u makes threads wait is not known"
                                              : "the barrier at line %u is not proved to order the two",
                                 line_of(in_user_code(stmt)));
    return NULL;
}

static const char *missing_fact(Arena *arena, const CheckedKernel *subject, const Finding *finding)
{
    const Facts *facts = subject->facts;
    const char *fact = finding->barrier
                           ? unknown_in(arena, facts_of(facts, finding->branch)->condition, "the condition")
                           : unknown_effects(arena, facts, finding);
    if (!finding->barrier) {
        fact = fact ? fact : unknown_in(arena, finding->second->address, "an address");
        fact = fact ? fact : unknown_in(arena, finding->first->address, "an address");
    }
    if (!fact && finding->first && finding->first == finding->second &&
        origin_is_unmodelled(facts_of(facts, finding->first->stmt)->value))
        return "the threads are not proved to write different places or one value";
    VEC_FOR (shape, subject->shapes)
        if (!fact && !shape_is_known(shape))
            fact = "the block shape is not known; --block gives it";
    if (!finding->barrier) {
        fact = fact ? fact : unknown_in_guards(arena, facts, finding->second->stmt);
        fact = fact ? fact : unknown_in_guards(arena, facts, finding->first->stmt);
    }
    return fact ? fact : "neither a proof nor a witness was found within the limits on work";
}

static void describe_possible_race(const CheckedKernel *subject, const Finding *finding, Text *text, Text *note)
{
    const Variable *object = access_shared_object(finding->second);
    const char *name = name_of(object ? object : access_shared_object(finding->first));
    const bool is_own = finding->kind == KIND_MISSING_WAIT || finding->kind == KIND_WAIT_COUNT;
    text_addf(text, "possible race: a thread %s %s", verb_of(finding->second), name);
    add_call(text, finding->second->stmt);
    text_addf(text, ", which %s %s at line %u, %s: %s", is_own ? "a thread" : "another", verb_of(finding->first),
              line_of(in_user_code(finding->first->stmt)), consequence(finding->kind),
              missing_fact(text->arena, subject, finding));
    text_addf(note, "a thread %s %s here", verb_of(finding->first), name);
}

static void describe_divergence(const CheckedKernel *subject, const Finding *finding, Text *text, Text *note)
{
    if (finding->is_definite) {
        text_add(text, "definite divergence: ");
        add_thread(text, &finding->witness, 0);
        text_add(text, " waits at this barrier");
        add_call(text, finding->barrier);
        text_add(text, ", which ");
        add_thread(text, &finding->witness, 1);
        text_add(text, " passes by");
        add_block(text, subject, &finding->witness);
    } else {
        text_add(text, "possible divergence: part of the block may pass this barrier by");
        add_call(text, finding->barrier);
        text_addf(text, ": %s", missing_fact(text->arena, subject, finding));
    }
    text_add(note, "threads part ways here");
}

static const Stmt *other_end(const Finding *finding)
{
    return in_user_code(finding->barrier ? finding->branch : finding->first->stmt);
}

static HazardReport describe(Arena *arena, const CheckedKernel *subject, const Finding *finding)
{
    Text text = {.arena = arena}, note = {.arena = arena};
    if (finding->barrier)
        describe_divergence(subject, finding, &text, &note);
    else if (finding->is_definite)
        describe_race(subject, finding, &text, &note);
    else
        describe_possible_race(subject, finding, &text, &note);
    add_call(&note, other_end(finding));
    return (HazardReport){.kind = hazard_code(finding->kind),
                          .is_definite = finding->is_definite,
                          .span = finding_span(finding),
                          .other_span = place_of(other_end(finding)),
                          .message = text_string(&text),
                          .other_message = text_string(&note)};
}

static bool says_the_same(const Finding *a, const Finding *b)
{
    const Stmt *mine = in_user_code(a->barrier ? a->barrier : a->second->stmt);
    const Stmt *theirs = in_user_code(b->barrier ? b->barrier : b->second->stmt);
    return a->kind == b->kind && span_same(stmt_source(mine)->span, stmt_source(theirs)->span) &&
           span_same(stmt_source(other_end(a))->span, stmt_source(other_end(b))->span);
}

void describe_findings(Arena *arena, const CheckedKernel *subject, bool only_definite, KernelReport *report)
{
    Findings shown = {0};
    for (int is_definite = 1; is_definite >= only_definite; is_definite--) {
        VEC_FOR (finding, subject->findings) {
            bool is_new = finding->is_definite == is_definite;
            VEC_FOR (earlier, shown)
                is_new = is_new && !says_the_same(finding, earlier);
            if (!is_new)
                continue;
            VEC_PUSH(arena, shown, finding);
            const HazardReport hazard = describe(arena, subject, finding);
            VEC_PUSH(arena, report->hazards, hazard);
        }
    }
}

void describe_note(Arena *arena, KernelReport *report, HazardKind kind, Span span, const char *message)
{
    VEC_FOR (note, report->notes)
        if (span_same(note.span, span) && string_equal(note.kind, hazard_code(kind)))
            return;
    VEC_PUSH(arena, report->notes, (HazardReport){.kind = hazard_code(kind), .span = span, .message = message});
}
