#include "verifier/verify.h"

#include "core/support/files.h"
#include "core/support/text.h"
#include "verifier/compare/lockstep.h"
#include "verifier/compile/kernel_driver.h"

#include <errno.h>
#include <string.h>

bool verify_is_gpu_source(const VerifyRequest *request, const char *path)
{
    static const char *const host_suffixes[] = {".c", ".cc", ".cpp", ".cxx"};
    if (request->is_hip) /* as hipcc has it */
        return request->all_gpu_sources || !string_ends_with(path, ".c");
    for (size_t i = 0; !request->all_gpu_sources && i < COUNT_OF(host_suffixes); i++)
        if (string_ends_with(path, host_suffixes[i]))
            return false;
    return true;
}

static bool check_request(Arena *arena, const VerifyRequest *request)
{
    const Toolchain *toolchain = &request->toolchain;
    if (!toolchain->clang)
        return diagnose_error("verify needs the clang++ 22 program; install clang-22");
    if (!verify_toolkit(request))
        return diagnose_error("verify needs %s", request->is_hip
                                                     ? "HIP's headers; install libamdhip64-dev, or pass --hip-path"
                                                     : "the CUDA toolkit's headers and libdevice; pass --cuda-path");
    Strings sources = {0};
    strings_append(arena, &sources, request->original.sources);
    strings_append(arena, &sources, request->rewritten.sources);
    VEC_FOR (source, sources)
        if (!file_read(arena, source, NULL))
            return diagnose_error("cannot read '%s': %s", source, strerror(errno));
    return true;
}

static bool prepare_side(Arena *arena, const VerifyRequest *request, const char *scratch, SideName name,
                         SideSetup *setup)
{
    *setup = (SideSetup){
        .name = name,
        .request = request,
        .source = name == SIDE_ORIGINAL ? request->original : request->rewritten,
        .directory = path_join(arena, scratch, side_label(name)),
    };
    if (!directory_create(setup->directory))
        return diagnose_error("cannot create '%s': %s", setup->directory, strerror(errno));
    return !request->options.launch || kernel_driver_wrap(arena, request, setup->directory, &setup->source);
}

ExitStatus verify_programs(Arena *arena, const VerifyRequest *request)
{
    if (!check_request(arena, request))
        return EXIT_BAD_INPUT;
    const char *scratch = directory_create_temporary(arena);
    if (!scratch) {
        diagnose_error("cannot create a temporary directory: %s", strerror(errno));
        return EXIT_BAD_INPUT;
    }
    SideSetup setups[SIDE_COUNT];
    ExitStatus status = EXIT_BAD_INPUT;
    if (prepare_side(arena, request, scratch, SIDE_ORIGINAL, &setups[SIDE_ORIGINAL]) &&
        prepare_side(arena, request, scratch, SIDE_REWRITTEN, &setups[SIDE_REWRITTEN])) {
        Verdict verdict = verdict_start(arena, request);
        lockstep_run(arena, setups, &verdict);
        status = verdict_finish(&verdict);
    }
    directory_remove(scratch);
    side_end_if_interrupted();
    return status;
}
