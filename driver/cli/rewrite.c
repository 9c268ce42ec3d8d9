/* copylift rewrite: load, lift, deliver. */
#include "driver/cli/by_parts.h"
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/cli/tuning.h"
#include "driver/cli/verifying.h"
#include "driver/report/remarks.h"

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
    remarks_print(arena, &lifted.report, session.options.quiet);
    return deliver(arena, &session.options, &session.project, &lifted.edits, &lifted.report);
}

/* No remark is final before the whole program has been run, or the user has answered. */
static bool lift_at_once(Arena *arena, const Options *options, Project *project, Lifted *lifted)
{
    if (!lift_tuned(arena, options, project, lifted) ||
        (options->verifies && !verifying_keep_what_passes(arena, options, project, lifted)))
        return false;
    remarks_print(arena, &lifted->report, options->quiet);
    return true;
}

int command_rewrite(Arena *arena, const Options *options)
{
    if (options->copy_headers && !options->operands.count && !options->build_dir)
        return options->dry_run || deliver_headers(arena, options->copy_headers) ? EXIT_DONE : EXIT_BAD_INPUT;
    if (options->tune || options->saves_tuning)
        return search_and_rewrite(arena, options);
    Project project;
    Lifted lifted;
    const bool is_one_job = options->verifies || options->interactive || options->rewrite.dump;
    if (!project_load(arena, options, &project) || !(is_one_job ? lift_at_once(arena, options, &project, &lifted)
                                                                : lift_by_parts(arena, options, &project, &lifted)))
        return EXIT_BAD_INPUT;
    return deliver(arena, options, &project, &lifted.edits, &lifted.report);
}
