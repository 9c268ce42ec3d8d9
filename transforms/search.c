#include "transforms/search.h"

#include "transforms/rungs/tma.h"

Shape search_shape(const Launches *launches, size_t round)
{
    if (launches->guesses.count)
        return launches->guesses.items[round < launches->guesses.count ? round : 0];
    return shape_equal(launches->partial, (Shape){0}) ? launches->flat : launches->partial;
}

Constraints search_fullest(const RewriteOptions *options)
{
    return (Constraints){.allows_tiles = true,
                         .allows_layouts = true,
                         .allows_alternation = true,
                         .most_stages = MAX_STAGES,
                         .allows_tensors = options_want_tensors(options)};
}

ConstraintList search_compromises(Arena *arena, const RewriteOptions *options, bool has_layouts)
{
    const bool tensors = options_want_tensors(options);
    const Reason *for_layouts = refusal(arena, REASON_OTHER_INSTANTIATION, NULL, NULL,
                                        "left alone: in their new layouts, no one text suits all instantiations");
    const struct {
        bool applies;
        Constraints constraints;
    } all[] = {
        {has_layouts, {.allows_tiles = true, .allows_layouts = true, .most_stages = 2}},
        {has_layouts, {.allows_layouts = true, .keeps_copies = for_layouts, .most_stages = 2}},
        {has_layouts, {.allows_tiles = true, .most_stages = MAX_STAGES, .allows_tensors = tensors}},
        {tensors, {.allows_tiles = true, .most_stages = 2, .allows_tensors = true, .allows_small_tensors = true}},
        {true, {.allows_tiles = true, .most_stages = 2}},
        {true, {.most_stages = 2}},
    };
    ConstraintList list = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i].applies)
            VEC_PUSH(arena, list, all[i].constraints);
    return list;
}
