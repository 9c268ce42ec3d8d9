#include "driver/cli/deliver.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "driver/project/in_place.h"
#include "driver/project/outputs.h"
#include "driver/project/runtime_copy.h"
#include "driver/project/runtime_embed.h"
#include "driver/project/style.h"
#include "driver/report/diff.h"
#include "driver/report/figures.h"
#include "driver/report/formats.h"

#include <errno.h>
#include <string.h>

static bool write_file(const char *path, const char *bytes, size_t length)
{
    if (string_equal(path, "-")) {
        fwrite(bytes, 1, length, stdout); /* main checks the stream */
        return true;
    }
    return file_write(path, bytes, length) || diagnose_error("cannot write '%s': %s", path, strerror(errno));
}

static bool write_file_and_parents(Arena *arena, const char *path, const char *bytes, size_t length)
{
    const char *directory = path_directory(arena, path);
    if (!directory_create(directory))
        return diagnose_error("cannot create '%s': %s", directory, strerror(errno));
    return write_file(path, bytes, length);
}

/* ---- The project's files ---- */

static SourceFiles own_files(Arena *arena, const Project *project)
{
    SourceFiles files = {0};
    StringSet seen = {0};
    VEC_FOR (unit, project->units)
        VEC_FOR (file, unit->files)
            if (file->editable && string_set_add(arena, &seen, file->real_path))
                VEC_PUSH(arena, files, file);
    return files;
}

static const char *common_directory(Arena *arena, const Project *project)
{
    const char *common = NULL;
    const SourceFiles files = own_files(arena, project);
    VEC_FOR (unit, project->loaded)
        common = path_common(arena, common, unit.input.anchor);
    VEC_FOR (file, files)
        common = path_common(arena, common, path_directory(arena, file->real_path));
    return common;
}

const char *deliver_root(Arena *arena, const Project *project)
{
    const char *common = common_directory(arena, project), *here = path_resolve(arena, ".");
    const char *repository = path_repository(arena, common);
    if (repository)
        return repository;
    return path_within(here, common) ? here : common;
}

/* ---- Reports ---- */

static ReportFormat format_of(const Options *options, const char *path)
{
    if (options->format != FORMAT_UNSET && options->reports.count <= 1)
        return options->format;
    if (string_ends_with(path, ".sarif") || string_ends_with(path, ".sarif.json"))
        return FORMAT_SARIF;
    if (string_ends_with(path, ".html") || string_ends_with(path, ".htm"))
        return FORMAT_HTML;
    return string_ends_with(path, ".txt") ? FORMAT_TEXT : FORMAT_JSON;
}

static Review make_review(Arena *arena, const Options *options, const Project *project, const Edits *edits,
                          const Report *report)
{
    Review review = {.report = report,
                     .edits = edits,
                     .root = deliver_root(arena, project),
                     .target = project_first_target(arena, project),
                     .units = project->loaded.count,
                     .skipped_units = project->skipped,
                     .why_skipped = project->why_skipped,
                     .assumes_no_alias = project->rewrite.assume_no_alias,
                     .is_check = options->command == FOR_CHECK};
    VEC_FOR (own, project->rewrite.by_unit)
        review.assumes_no_alias |= own.options->assume_no_alias;
    StringSet seen = {0};
    VEC_FOR (unit, project->units)
        if (string_set_has(&project->selected, unit->main_file->real_path) &&
            string_set_add(arena, &seen, unit->main_file->real_path))
            VEC_PUSH(arena, review.main_files, unit->main_file);
    return review;
}

static bool write_report(Arena *arena, const Review *review, ReportFormat format, const char *path)
{
    static const char *(*const formats[])(Arena *, const Review *) = {[FORMAT_TEXT] = format_text,
                                                                      [FORMAT_JSON] = format_json,
                                                                      [FORMAT_SARIF] = format_sarif,
                                                                      [FORMAT_HTML] = format_html};
    const char *text = formats[format](arena, review);
    return text && write_file(path, text, strlen(text));
}

bool deliver_reports(Arena *arena, const Options *options, const Project *project, const Edits *edits, Report *report)
{
    if (!options->reports.count && !options_report_to_stdout(options))
        return true;
    figures_add(arena, project, report);
    const Review review = make_review(arena, options, project, edits, report);
    VEC_FOR (path, options->reports)
        if (!write_report(arena, &review, format_of(options, path), path))
            return false;
    return !options_report_to_stdout(options) || write_report(arena, &review, options->format, "-");
}

static bool export_fixes(Arena *arena, const Project *project, const Changes *changes, const char *path)
{
    const char *yaml = format_fixes(arena, project->units.items[0]->main_file, changes);
    return yaml && write_file(path, yaml, strlen(yaml));
}

/* ---- Sources ---- */

static Change contents_of(const Changes *changes, const SourceFile *file)
{
    const Change *change = changes_find(changes, file);
    return change ? *change : (Change){.file = file, .bytes = file->bytes, .length = file->length};
}

/* Unchanged files go too: a quoted #include looks beside its includer, and must find the new tree there. */
static bool write_tree(Arena *arena, const Options *options, const Project *project, const Changes *changes)
{
    const char *directory = options->out_dir;
    const char *common = common_directory(arena, project);
    const SourceFiles files = own_files(arena, project);
    Strings paths = {0};
    VEC_FOR (file, files)
        VEC_PUSH(arena, paths, path_join(arena, directory, path_within(common, file->real_path)));
    if (!outputs_spare_inputs(arena, options, project, paths))
        return false;
    VEC_FOR (file, files) {
        const Change change = contents_of(changes, file);
        const char *path = path_join(arena, directory, path_within(common, file->real_path));
        if (!write_file_and_parents(arena, path, change.bytes, change.length))
            return false;
    }
    return true;
}

static bool write_sources(Arena *arena, const Options *options, const Project *project, const Changes *changes)
{
    if (options->in_place)
        return in_place_apply(arena, changes);
    if (options->out_dir)
        return write_tree(arena, options, project, changes);
    if (options->diff)
        return diff_print(arena, changes, deliver_root(arena, project), stdout);
    const SourceFile *only = project->rewrite.only_file;
    if (!only)
        return true;
    const Change change = contents_of(changes, only);
    const char *path = options->output ? options->output : "-";
    return write_file(path, change.bytes, change.length);
}

/* With no project, all of them. */
static bool write_headers(Arena *arena, const Project *project, const Changes *changes, const char *directory)
{
    HeaderFiles files;
    if (!runtime_copy_select(arena, project, changes, directory, &files))
        return false;
    VEC_FOR (file, files) {
        const char *path = path_join(arena, directory, file.path);
        const char *old = is_regular_file(path) ? file_read(arena, path, NULL) : NULL;
        if (old && *old && strcasestr(file.text, "copylift") && !strcasestr(old, "copylift"))
            return diagnose_error("'%s' is not one of copylift's headers, so it is not replaced", path);
        if (!write_file_and_parents(arena, path, file.text, strlen(file.text)))
            return false;
    }
    return true;
}

bool deliver_headers(Arena *arena, const char *directory)
{
    return write_headers(arena, NULL, NULL, directory);
}

static bool find_changes(Arena *arena, const Edits *edits, Changes *changes)
{
    return changes_from_edits(arena, edits, changes) || diagnose_error("two edits overlap; this is a bug in copylift");
}

/* The passes' edits as the user gets them: in the project's style, and with the runtime inside if that was asked. */
static bool finish_edits(Arena *arena, const Options *options, const Project *project, Edits *edits, Changes *changes)
{
    if (!find_changes(arena, edits, changes))
        return false;
    *edits = style_apply(arena, changes);
    return (!options->self_contained || runtime_embed(arena, project, edits)) && find_changes(arena, edits, changes);
}

int deliver(Arena *arena, const Options *options, const Project *project, const Edits *lifted, Report *report)
{
    Edits edits = *lifted;
    Changes changes;
    if (!finish_edits(arena, options, project, &edits, &changes))
        return EXIT_BAD_INPUT;
    /* The sources come last: if anything else fails, they are untouched. */
    if (!deliver_reports(arena, options, project, &edits, report) ||
        (options->export_fixes && !export_fixes(arena, project, &changes, options->export_fixes)) ||
        (options->copy_headers && !options->dry_run &&
         !write_headers(arena, project, &changes, options->copy_headers)) ||
        !write_sources(arena, options, project, &changes))
        return EXIT_BAD_INPUT;
    if (!options->quiet && (project->inputs.is_tree || options->dry_run)) {
        const Review review = make_review(arena, options, project, &edits, report);
        fputs(format_summary(arena, &review), stderr);
    }
    return options->dry_run && changes.count ? EXIT_FINDINGS : EXIT_DONE;
}
