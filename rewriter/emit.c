#include "rewriter/emit.h"

#include "core/ir/identifiers.h"
#include "core/support/text.h"
#include "rewriter/kernel/launch_bounds.h"
#include "rewriter/kernel/preamble.h"
#include "rewriter/kernel/stages.h"
#include "rewriter/kernel/statements.h"
#include "rewriter/kernel/tma.h"
#include "rewriter/launcher/entry.h"
#include "rewriter/launcher/launcher.h"
#include "transforms/cost/stages.h"

static NewNames claim_names(const Plan *plan)
{
    static const char *const coordinates[][2] = {{"r", "c"}, {"row", "col"}, {"i", "j"}, {"tile_row", "tile_col"}};
    const Subject *subject = plan->subject;
    NewNames names = {.taken = names_for_kernel(plan->arena, subject->unit, subject->kernel),
                      .storage = ARENA_ARRAY(plan->arena, const char *, subject->kernel->variables.count)};
    names.swizzles = ARENA_ARRAY(plan->arena, const char *, subject->kernel->variables.count);
    names.holders = ARENA_ARRAY(plan->arena, const char *, subject->kernel->statements.count);
    names.load_calls = ARENA_ARRAY(plan->arena, const Code *, subject->kernel->statements.count);
    names.proved = names_claim(&names.taken, "proved");
    names.lifted = names_claim(&names.taken, "lifted");
    names.apart = names_claim(&names.taken, "apart");
    names.stages = names_claim(&names.taken, "stages");
    size_t i = 0;
    while (i + 1 < COUNT_OF(coordinates) &&
           !(names_is_free(&names.taken, coordinates[i][0]) && names_is_free(&names.taken, coordinates[i][1])))
        i++;
    names.row = names_claim(&names.taken, coordinates[i][0]);
    names.column = names_claim(&names.taken, coordinates[i][1]);
    return names;
}

/* Alignment harms no caller, so it is added where the declaration stands. Moving arrays also ends any luck that
 * aligned another for its vector accesses. */
static void align_declarations(const Plan *plan, Editor *elsewhere)
{
    VEC_FOR (variable, plan->subject->kernel->variables) {
        const int64_t alignment =
            variable->storage == STORAGE_SHARED ? declaration_alignment(plan, variable->declaration_span, 0) : 0;
        if (alignment && span_editable(variable->declaration_span) &&
            !stages_are_declared_by(plan, variable->declaration))
            editor_align(elsewhere, variable->declaration_span, alignment);
    }
}

static ForwardDeclarations functions_defined_later(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    const Span own = kernel->function->span;
    ForwardDeclarations declarations = {0};
    VEC_FOR (constant, kernel->constants)
        if (constant.function && source_file_same(constant.function->span.file, own.file) &&
            constant.function->span.begin > own.begin)
            VEC_PUSH(plan->arena, declarations, (ForwardDeclaration){constant.function, kernel->function});
    return declarations;
}

EditTemplates emit_plan(const Plan *plan)
{
    const Kernel *kernel = plan->subject->kernel;
    NewNames names = claim_names(plan);
    EditTemplates templates = {.declarations = functions_defined_later(plan),
                               .needs_tensor_header = plan->decided.tma_copies.count};
    Emitter e = {.arena = plan->arena,
                 .plan = plan,
                 .names = &names,
                 .templates = &templates,
                 .function = kernel->function,
                 .editor = editor_new(plan->arena, kernel->function)};
    Editor elsewhere = editor_like(&e.editor);
    if (plan->decided.tma_copies.count)
        tma_claim_names(&e);
    statements_edit(&e, kernel->body);
    /* The entry point passes the stage count, which the kernel may then have to lower. */
    const char *entry_stages = !plan_stages_by_entry(plan) ? NULL
                               : plan_has_gate(plan) || plan->decided.fit.sizes.count
                                   ? names_claim(&names.taken, "launched_stages")
                                   : names.stages;
    preamble_insert(&e, kernel->body, entry_stages);
    if (plan_has_launcher(plan))
        launcher_add(&e, entry_stages, &elsewhere);
    else if (plan_stages_by_entry(plan))
        entry_add_staged(&e, entry_stages, &elsewhere);
    else
        launch_bounds_insert(&e, &e.editor);
    align_declarations(plan, &elsewhere);
    VEC_PUSH(plan->arena, templates.functions, (EditTemplate){.function = kernel->function, .edits = e.editor.edits});
    templates.elsewhere = elsewhere.edits;
    return templates;
}

static const char *hidden_in(Arena *arena, CodeEdits edits, const Unit *unit)
{
    VEC_FOR (edit, edits) {
        const Codes leaves = code_leaves(arena, edit.code);
        VEC_FOR (leaf, leaves)
            if (leaf->kind == CODE_RUNTIME && unit_has_macro(unit, leaf->text) &&
                !string_starts_with(leaf->text, "COPYLIFT_"))
                return leaf->text;
    }
    return NULL;
}

const char *runtime_name_hidden_by_macro(Arena *arena, const EditTemplates *templates, const Unit *unit)
{
    const char *name = unit_has_macro(unit, "copylift") ? "copylift" : hidden_in(arena, templates->elsewhere, unit);
    VEC_FOR (function, templates->functions)
        name = name ? name : hidden_in(arena, function.edits, unit);
    return name;
}
