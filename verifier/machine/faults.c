#include "verifier/machine/faults.h"

#include "core/support/text.h"

enum { MAX_FAULTS_PER_KIND = 8 };

Faults launch_faults;

const char *fault_code(FaultKind kind)
{
#define FAULT_CODE(kind, code) code,
    static const char *const codes[] = {FAULT_KINDS(FAULT_CODE)};
    return codes[kind];
}

bool fault_is_new(FaultKind kind, SiteId site, SiteId other_site)
{
    unsigned of_kind = 0;
    for (size_t i = 0; i < launch_faults.count; i++) {
        const Fault *fault = &launch_faults.items[i];
        if (fault->kind != kind)
            continue;
        if (fault->party.site == site && fault->other.site == other_site)
            return false;
        of_kind++;
    }
    return of_kind < MAX_FAULTS_PER_KIND;
}

void fault_report(FaultKind kind, SiteId site, const FaultParty *other, const char *format, ...)
{
    if (!fault_is_new(kind, site, other ? other->site : 0))
        return;
    Text action = {.arena = &machine_arena};
    va_list arguments;
    va_start(arguments, format);
    text_addv(&action, format, arguments);
    va_end(arguments);

    Fault fault = {.kind = kind, .block = running.block_index, .party = {site, running.thread, text_string(&action)}};
    if (other)
        fault.other = *other;
    VEC_PUSH(&machine_arena, launch_faults, fault);
}
