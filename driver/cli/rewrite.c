/* copylift rewrite: load, lift, deliver. */
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/cli/tuning.h"
#include "driver/cli/verifying.h"

static int search_and_rewrite(Arena *arena, const Options *options)
{
    Session session;
    Lifted lifted;
    const bool is_tuned = session_open(arena, options, &session) && session_lift(arena, &session, &lifted);
    workbench_close(&session.bench);
    if (!is_tuned ||
        (options->verifies && !verifying_keep_what_passes(arena, &session.options, &session.project, &lifted)))
        return EXIT_BAD_INPUT;
    session.options.quiet |= options->saves_tuning; /* a summary would count no rewrites */
    return deliver(arena, &session.options, &session.project, &lifted.edits, &lifted.report);
}

int command_rewrite(Arena *arena, const Options *options)
{
    if (options->copy_headers && !options->operands.count && !options->build_dir)
        return options->dry_run || deliver_headers(arena, options->copy_headers) ? EXIT_DONE : EXIT_BAD_INPUT;
    if (options->tune || options->saves_tuning)
        return search_and_rewrite(arena, options);
    Project project;
    Lifted lifted;
    if (!project_load(arena, options, &project) || !lift_tuned(arena, options, &project, &lifted))
        return EXIT_BAD_INPUT;
    if (options->verifies && !verifying_keep_what_passes(arena, options, &project, &lifted))
        return EXIT_BAD_INPUT;
    return deliver(arena, options, &project, &lifted.edits, &lifted.report);
}
