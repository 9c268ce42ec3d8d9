#include "verifier/compare/describe.h"

#include "core/support/text.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/sites.h"

static json_t *describe_text(const char *text)
{
    Arena arena = {0};
    json_t *result = text ? json_string(string_as_utf8(&arena, text)) : json_null();
    arena_release(&arena);
    return result;
}

json_t *describe_triple(Dim3 triple)
{
    return json_pack("[I, I, I]", (json_int_t)triple.x, (json_int_t)triple.y, (json_int_t)triple.z);
}

static json_t *describe_line(SourceLine line)
{
    return json_pack("{s:o, s:i}", "path", describe_text(line.path), "line", (int)line.line);
}

static json_t *describe_site(const CodeSite *site)
{
    json_t *result = describe_line(site->place);
    if (site->caller.path)
        json_object_set_new(result, "caller", describe_line(site->caller));
    return result;
}

static json_t *describe_party(const FaultParty *party, Dim3 block_shape)
{
    json_t *result = describe_site(code_site(party->site));
    json_object_set_new(result, "thread", describe_triple(dim3_unflatten(party->thread, block_shape)));
    json_object_set_new(result, "action", describe_text(party->action));
    return result;
}

static json_t *describe_faults(Dim3 block_shape)
{
    json_t *faults = json_array();
    VEC_FOR (fault, launch_faults) {
        json_t *parties = json_pack("[o]", describe_party(&fault.party, block_shape));
        if (fault.other.action)
            json_array_append_new(parties, describe_party(&fault.other, block_shape));
        json_array_append_new(faults, json_pack("{s:s, s:o, s:o}", "code", fault_code(fault.kind), "block",
                                                describe_triple(fault.block), "accesses", parties));
    }
    return faults;
}

static json_t *describe_changes(void)
{
    json_t *changes = json_array();
    const DeviceObjects objects = space_changes();
    VEC_FOR (object, objects)
        if (!object->freed)
            json_array_append_new(changes,
                                  json_pack("{s:o, s:I, s:I, s:I}", "name", describe_text(object->name), "base",
                                            (json_int_t)object->base, "low", (json_int_t)object->changed_low, "high",
                                            (json_int_t)object->changed_high));
    return changes;
}

/* The kernel's own async copies are listed even if they never ran. */
static json_t *describe_copies(const DeviceKernel *kernel)
{
    json_t *copies = json_array();
    for (SiteId id = 1; id < code_sites.count; id++) {
        CodeSite *site = code_site(id);
        const bool is_async = site->kind == SITE_ASYNC_COPY;
        if (!site->copies && !(is_async && id >= kernel->first_site && id < kernel->end_site))
            continue;
        json_t *copy = describe_site(site);
        json_object_set_new(copy, "site", json_integer(is_async ? id : 0));
        json_object_set_new(copy, "bytes", json_integer(is_async ? site->copy_bytes : 0));
        json_object_set_new(copy, "copy_path", json_integer(site->copy_path));
        json_object_set_new(copy, "bulk_form", describe_text(site->bulk_form));
        json_object_set_new(copy, "count", json_integer((json_int_t)site->copies));
        json_object_set_new(copy, "zero_filled", json_integer((json_int_t)site->zero_filled));
        json_array_append_new(copies, copy);
        site->copies = site->zero_filled = 0;
    }
    return copies;
}

json_t *describe_entries(const HostContext *context)
{
    json_t *entries = json_object();
    VEC_FOR (unit, context->units) {
        VEC_FOR (name, unit.left_out)
            json_object_set_new(entries, name, json_null());
        VEC_FOR (kernel, unit.kernels) {
            bool copies = json_is_true(json_object_get(entries, kernel->name));
            for (SiteId id = kernel->first_site; id < kernel->end_site; id++)
                copies |= code_site(id)->kind == SITE_ASYNC_COPY;
            json_object_set_new(entries, kernel->name, json_boolean(copies));
        }
    }
    return entries;
}

json_t *describe_launch(const GridLaunch *launch, const char *rejection)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o}", "event", "launch", "kernel", describe_text(launch->kernel->name),
                     "grid", describe_triple(launch->grid), "block", describe_triple(launch->block), "rejection",
                     describe_text(rejection), "changes", describe_changes());
}

json_t *describe_result(const GridLaunch *launch, uint64_t blocks_run)
{
    return json_pack("{s:s, s:I, s:I, s:o, s:o, s:o, s:I, s:b}", "event", "done", "blocks_run", (json_int_t)blocks_run,
                     "blocks", (json_int_t)dim3_volume(launch->grid), "faults", describe_faults(launch->block),
                     "copies", describe_copies(launch->kernel), "changes", describe_changes(), "output",
                     (json_int_t)(grid_output_digest >> 1), "untracked", shadow_take_overflow());
}
