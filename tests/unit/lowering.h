/* For tests of the frontend: parses a source held in memory and looks at its kernels. */
#pragma once

#include "core/ir/print.h"
#include "core/ir/well_formed.h"
#include "core/support/text.h"
#include "core/support/toolchain.h"
#include "frontend/frontend.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

static Arena arena;
static ParseResult parsed;

/* Without the toolkit a parse is much faster. With it, the test is skipped where there is none. */
static inline ParseRequest request_for(const char *source, bool needs_toolkit)
{
    Toolchain toolchain;
    assert_true(toolchain_find(&arena, &(ToolchainHints){.cuda_path = needs_toolkit ? NULL : "none"}, &toolchain));
    if (needs_toolkit && !toolchain.cuda_root)
        skip();
    ParseRequest request = {.path = "input.cu"};
    toolchain_add_arguments(&arena, &toolchain, &request.arguments);
    VEC_PUSH(&arena, request.arguments, "--cuda-gpu-arch=sm_80");
    VEC_PUSH(&arena, request.overlays, (Overlay){request.path, source, strlen(source)});
    return request;
}

/* Returns the first kernel. All must be well formed. */
static inline const Kernel *parse_request(ParseRequest request, size_t errors)
{
    parsed = frontend_parse(&arena, &request);
    if (parsed.errors.count != errors)
        fail_msg("%zu errors: %s", parsed.errors.count, parsed.errors.count ? parsed.errors.items[0].message : "");
    assert_non_null(parsed.unit);
    assert_true(parsed.unit->kernels.count > 0);
    VEC_FOR (kernel, parsed.unit->kernels)
        if (kernel_find_malformation(kernel).rule)
            fail_msg("%s breaks a rule: %s", kernel->name, kernel_find_malformation(kernel).rule);
    return parsed.unit->kernels.items[0];
}

static inline const Kernel *parse(const char *source)
{
    return parse_request(request_for(source, false), 0);
}

/* A kernel with the usual variables around `body`. */
static inline const Kernel *parse_body(const char *before, const char *body)
{
    return parse(string_format(&arena, "%s\n__global__ void k(float *g, int n)\n{\n__shared__ float s[64];\n%s\n}\n",
                               before, body));
}

/* The printed IR on one line, without comments and the numbers of temporaries. */
static inline const char *flattened(const Kernel *kernel)
{
    char *printed = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&printed, &length);
    kernel_print(out, kernel);
    fclose(out);
    Text text = {.arena = &arena};
    for (const char *at = printed; *at;) {
        if (string_starts_with(at, "  ; line")) {
            at += strcspn(at, "\n");
        } else if (*at == '\n') {
            text_add(&text, "; ");
            at += strspn(at, "\n ");
        } else {
            text_add_bytes(&text, at, 1);
            at += *at == '%' ? 1 + strspn(at + 1, "0123456789") : 1;
        }
    }
    free(printed);
    return text_string(&text);
}

static inline void expect_ir(const Kernel *kernel, const char *part)
{
    if (!strstr(flattened(kernel), part))
        fail_msg("expected\n  %s\nin\n  %s", part, flattened(kernel));
}

static inline void expect_no_ir(const Kernel *kernel, const char *part)
{
    if (kernel->problem || strstr(flattened(kernel), part))
        fail_msg("did not expect\n  %s\nin\n  %s", part, flattened(kernel));
}

static inline const Stmt *nth_of_kind(const Kernel *kernel, StmtKind kind, size_t index)
{
    VEC_FOR (stmt, kernel->statements)
        if (stmt->kind == kind && index-- == 0)
            return stmt;
    fail_msg("too few statements of kind %d in\n  %s", kind, flattened(kernel));
    abort();
}

/* The text of an exact span; in angle brackets if it is not exact. */
static inline const char *shown(Span span)
{
    return string_format(&arena, span.exact ? "%s" : "<%s>", span_text(&arena, span));
}
