#include "checker/sites.h"

Uses site_uses(const Survey *survey, const Stmt *stmt)
{
    Uses uses = {0};
    VEC_FOR (kernel, survey->kernels)
        VEC_FOR (other, kernel->subject->facts->kernel->statements)
            if (other->is_source && other->span.begin == stmt->span.begin && span_same(other->span, stmt->span) &&
                facts_of(kernel->in_any_build, other)->is_reachable)
                VEC_PUSH(survey->arena, uses, (Use){kernel, other});
    return uses;
}

static bool is_analysed_call(const Survey *survey, Span reference)
{
    VEC_FOR (kernel, survey->kernels)
        VEC_FOR (stmt, kernel->subject->facts->kernel->statements)
            if (stmt->kind == STMT_CALL && span_contains(stmt->span, reference))
                return true;
    return false;
}

bool uses_are_complete(const Survey *survey, Uses uses)
{
    VEC_FOR (use, uses) {
        VEC_FOR (function, survey->unanalysed)
            if (span_same(function->name_span, use.kernel->subject->facts->kernel->function->name_span))
                return false;
        for (const Stmt *call = use.stmt->call; call; call = call->call) {
            /* Another unit's uses of the helper are not among this one's references. */
            if (survey->unanalysed.count && !call->callee.function->is_lambda &&
                !source_file_same(call->callee.function->span.file, use.kernel->unit->main_file))
                return false;
            VEC_FOR (reference, call->callee.function->references)
                if (!is_analysed_call(survey, reference))
                    return false;
        }
    }
    return true;
}

bool helper_is_private(const Checked *kernel, const Stmt *call)
{
    for (; call; call = call->call)
        if (!call->callee.function->is_lambda && !function_is_private(kernel->unit, call->callee.function))
            return false;
    return true;
}

bool site_is_editable(const Survey *survey, const Stmt *stmt)
{
    return lines_can_surround(stmt) && (!survey->only_file || source_file_same(survey->only_file, stmt->span.file));
}

void survey_add_edits(Survey *survey, const Editor *editor)
{
    VEC_FOR (edit, editor->edits)
        VEC_PUSH(survey->arena, *survey->edits, (Edit){edit.span, code_print(survey->arena, edit.code)});
}
