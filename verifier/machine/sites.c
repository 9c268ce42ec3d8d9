#include "verifier/machine/sites.h"

CodeSites code_sites;

SiteId code_site_add(CodeSite site)
{
    if (code_sites.count == 0)
        VEC_PUSH(&machine_arena, code_sites, (CodeSite){0});
    if (code_sites.count >> SITE_BITS)
        machine_give_up("the device code has more than %u memory operations after inlining", 1U << SITE_BITS);
    VEC_PUSH(&machine_arena, code_sites, site);
    return (SiteId)code_sites.count - 1;
}
