/* The review page's refusals, grouped by what the user can do about them. */
#include "driver/report/html.h"

#include <ctype.h>
#include <stdlib.h>

/* A kernel that is not pipelined, with the reasons that stand in the way. */
typedef struct {
    const ReviewedKernel *kernel;
    bool has[REASON_COUNT];
    size_t count;
} Obstacles;

typedef VEC(Obstacles) ObstacleList;

typedef struct {
    ReasonCode code;
    size_t alone, with_others; /* kernels */
} Step;

static void note(Obstacles *obstacles, ReasonCode code)
{
    obstacles->count += !obstacles->has[code];
    obstacles->has[code] = true;
}

/* These say why a copy is not wider, or not worth more. */
static bool is_about_width(ReasonCode code)
{
    return code == REASON_NOT_A_TILE || code == REASON_NOT_A_TENSOR || code == REASON_NO_GAIN;
}

/* A copy that is left alone has its obstacle first. The reasons after it are those of higher rungs. */
static Obstacles obstacles_of(const ReviewedKernel *kernel)
{
    Obstacles obstacles = {.kernel = kernel};
    VEC_FOR (instance, kernel->instances.kernels) {
        VEC_FOR (reason, instance->reasons)
            if (reason.code != REASON_OTHER_INSTANTIATION)
                note(&obstacles, reason.code);
        VEC_FOR (copy, instance->copies)
            for (size_t i = 0; i < copy.reasons.count && !copy.is_store; i++)
                if ((copy.rung == RUNG_NONE && i == 0) || !is_about_width(copy.reasons.items[i].code))
                    note(&obstacles, copy.reasons.items[i].code);
    }
    return obstacles;
}

static int compare_steps(const void *left, const void *right)
{
    const Step *a = left, *b = right;
    if (a->alone != b->alone)
        return a->alone < b->alone ? 1 : -1;
    return a->with_others != b->with_others ? (a->with_others < b->with_others ? 1 : -1) : (int)a->code - (int)b->code;
}

static void add_blocked_kernel(ReviewPage *page, const Obstacles *obstacles, ReasonCode code)
{
    html_open_kernel(page, obstacles->kernel, "", false);
    const char *before = " <small class=warn>also ";
    for (ReasonCode other = 0; other < REASON_COUNT; other++) {
        if (!obstacles->has[other] || other == code)
            continue;
        text_addf(&page->text, "%s%s", before, reason_code(other));
        before = ", ";
    }
    text_addf(&page->text, "%s</summary><div class=body><ul>", obstacles->count > 1 ? "</small>" : "");
    const Remarks remarks = remarks_collect(page->arena, &obstacles->kernel->instances);
    VEC_FOR (remark, remarks) {
        remark.hint = NULL; /* it is the step's title */
        if (string_equal(remark.code, reason_code(code)) || (code == REASON_HAS_RACE && remark.level == LEVEL_WARNING))
            html_add_remark(page, &remark);
    }
    text_add(&page->text, "</ul></div></details>\n");
}

static bool can_be_taken(ReasonCode code)
{
    return reason_hint(code) && code != REASON_NO_GAIN;
}

static const char *kernels_text(Arena *arena, size_t count)
{
    return string_format(arena, "%zu kernel%s", count, count == 1 ? "" : "s");
}

static void add_step(ReviewPage *page, Step step, ObstacleList list)
{
    Arena *arena = page->arena;
    const bool is_step = can_be_taken(step.code);
    char *title = string_copy(arena, is_step ? reason_hint(step.code) : reason_meaning(step.code));
    title[0] = (char)toupper((unsigned char)title[0]);
    text_add(&page->text, "<details class=\"group step\"><summary>");
    html_add_element(page, is_step ? "b" : "span", title);
    if (!is_step)
        text_addf(&page->text, " <b>%s</b>", kernels_text(arena, step.alone + step.with_others));
    if (is_step && step.alone)
        text_addf(&page->text, " <span class=good>the only obstacle found in %s</span>",
                  kernels_text(arena, step.alone));
    if (is_step && step.with_others)
        text_addf(&page->text, "%s <span class=warn>one of several in %s</span>", step.alone ? "," : "",
                  kernels_text(arena, step.with_others));
    text_addf(&page->text, " <small>[%s]</small></summary><div class=body>\n", reason_code(step.code));
    if (reason_hint(step.code))
        html_add_element(page, is_step ? "p class=why" : "p class=hint",
                         is_step ? reason_meaning(step.code)
                                 : string_format(arena, "Hint: %s", reason_hint(step.code)));
    for (int alone = 1; alone >= 0; alone--)
        VEC_FOR (obstacles, list)
            if (obstacles.has[step.code] && (obstacles.count == 1) == alone)
                add_blocked_kernel(page, &obstacles, step.code);
    text_add(&page->text, "</div></details>\n");
}

static void add_idle_kernels(ReviewPage *page, ObstacleList list, size_t count)
{
    text_addf(&page->text,
              "<details class=\"group step\"><summary>There is no load of a tile to rewrite. <b>%s</b></summary>"
              "<div class=body>\n",
              kernels_text(page->arena, count));
    VEC_FOR (obstacles, list)
        if (!obstacles.count && !obstacles.kernel->is_changed)
            html_add_plain_kernel(page, obstacles.kernel, false);
    text_add(&page->text, "</div></details>\n");
}

static void add_section(ReviewPage *page, const Step *steps, ObstacleList list, bool takes, size_t idle)
{
    size_t count = idle;
    for (size_t i = 0; i < REASON_COUNT; i++)
        count += can_be_taken(steps[i].code) == takes ? steps[i].alone + steps[i].with_others : 0;
    if (!count)
        return;
    text_add(&page->text,
             takes ? "<section class=group id=steps><h2>What you can do to unlock more</h2>\n"
                   : "<section class=group id=rest><h2>The rest <small>nothing for you to do</small></h2>\n");
    for (size_t i = 0; i < REASON_COUNT; i++)
        if (can_be_taken(steps[i].code) == takes && steps[i].alone + steps[i].with_others)
            add_step(page, steps[i], list);
    if (idle)
        add_idle_kernels(page, list, idle);
    text_add(&page->text, "</section>\n");
}

void html_add_steps(ReviewPage *page)
{
    ObstacleList list = {0};
    for (size_t i = 0; i < page->kernels.count; i++)
        if (page->kernels.items[i].stages < 2)
            VEC_PUSH(page->arena, list, obstacles_of(&page->kernels.items[i]));
    Step steps[REASON_COUNT] = {0};
    size_t idle = 0;
    VEC_FOR (obstacles, list)
        idle += !obstacles.count && !obstacles.kernel->is_changed;
    for (ReasonCode code = 0; code < REASON_COUNT; code++) {
        steps[code].code = code;
        VEC_FOR (obstacles, list)
            *(obstacles.count == 1 ? &steps[code].alone : &steps[code].with_others) += obstacles.has[code];
    }
    qsort(steps, REASON_COUNT, sizeof(Step), compare_steps);
    add_section(page, steps, list, true, 0);
    add_section(page, steps, list, false, idle);
}
