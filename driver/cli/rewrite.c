/* copylift rewrite: load, lift, deliver. */
#include "driver/cli/commands.h"
#include "driver/cli/deliver.h"
#include "driver/cli/interactive.h"
#include "driver/cli/tune.h"
#include "driver/project/lift.h"

int command_rewrite(Arena *arena, const Options *options)
{
    if (options->copy_headers && !options->operands.count && !options->build_dir)
        return options->dry_run || deliver_headers(arena, options->copy_headers) ? EXIT_DONE : EXIT_BAD_INPUT;
    if (options->tune || options->saves_tuning)
        return tune_and_rewrite(arena, options);
    Project project;
    if (!project_load(arena, options, &project))
        return EXIT_BAD_INPUT;
    if (options->interactive)
        interactive_choose(arena, &project);
    Lifted lifted;
    if (!lift_project(arena, options, &project, &lifted))
        return EXIT_BAD_INPUT;
    return deliver(arena, options, &project, &lifted.edits, &lifted.report);
}
