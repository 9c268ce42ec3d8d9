#include "frontend/parse/prelude.h"

#include "core/support/text.h"

#include <string.h>
#include <unistd.h>

/* clang's own version makes threadIdx.x a property, which libclang does not name. The wrapper that includes this
 * file still defines the conversions of its classes. */
static const char builtin_variables[] = "#pragma once\n"
                                        "struct uint3;\n"
                                        "struct dim3;\n"
                                        "#define COPYLIFT_BUILTIN(type, name) \\\n"
                                        "  struct __cuda_builtin_##name##_t { \\\n"
                                        "    unsigned x, y, z; \\\n"
                                        "    __attribute__((device)) operator dim3() const; \\\n"
                                        "    __attribute__((device)) operator uint3() const; \\\n"
                                        "  }; \\\n"
                                        "  extern const __attribute__((device)) type name;\n"
                                        "COPYLIFT_BUILTIN(uint3, threadIdx)\n"
                                        "COPYLIFT_BUILTIN(uint3, blockIdx)\n"
                                        "COPYLIFT_BUILTIN(dim3, blockDim)\n"
                                        "COPYLIFT_BUILTIN(dim3, gridDim)\n"
                                        "#undef COPYLIFT_BUILTIN\n"
                                        "__attribute__((device)) const int warpSize = 32;\n";

/* What nvcc declares and clang does not, and what later toolkits removed. Templates lose to any function that the
 * user or the toolkit declares, so none of these can clash. */
static const char gaps[] =
    "#pragma once\n"
    "#pragma clang system_header\n"
    "namespace __copylift_prelude {\n"
    "template <bool, class T> struct when {};\n"
    "template <class T> struct when<true, T> { typedef T type; };\n"
    "}\n"
    "#define COPYLIFT_EXTREME(name) \\\n"
    "  template <class A, class B, class... None> __host__ __device__ \\\n"
    "  typename __copylift_prelude::when<__is_arithmetic(A) && __is_arithmetic(B), decltype(A() + B())>::type \\\n"
    "  name(A, B, None...);\n"
    "COPYLIFT_EXTREME(min)\n"
    "COPYLIFT_EXTREME(max)\n"
    "#undef COPYLIFT_EXTREME\n"
    "#define COPYLIFT_LOAD(name) template <class T, class... None> __device__ T name(const T *, None...);\n"
    "COPYLIFT_LOAD(__ldca) COPYLIFT_LOAD(__ldcg) COPYLIFT_LOAD(__ldcs) COPYLIFT_LOAD(__ldlu) COPYLIFT_LOAD(__ldcv)\n"
    "#undef COPYLIFT_LOAD\n"
    "#define COPYLIFT_STORE(name) template <class T, class... None> __device__ \\\n"
    "  void name(T *, typename __copylift_prelude::when<true, T>::type, None...);\n"
    "COPYLIFT_STORE(__stwb) COPYLIFT_STORE(__stcg) COPYLIFT_STORE(__stcs) COPYLIFT_STORE(__stwt)\n"
    "#undef COPYLIFT_STORE\n"
    "template <class... None> __device__ float __tanhf(float, None...);\n"
    "#define COPYLIFT_SWAP(bits, T) template <class... None> __device__ T __nv_bswap##bits(T, None...);\n"
    "COPYLIFT_SWAP(16, unsigned short) COPYLIFT_SWAP(32, unsigned) COPYLIFT_SWAP(64, unsigned long long)\n"
    "#undef COPYLIFT_SWAP\n"
    "#ifndef __CUDACC_VER_BUILD__\n"
    "#define __CUDACC_VER_BUILD__ 0\n"
    "#endif\n"
    "#if CUDA_VERSION >= 13000\n"
    "template <class... None> cudaError_t cudaThreadSynchronize(None...);\n"
    "template <class... None> cudaError_t cudaThreadExit(None...);\n"
    "template <class... None> cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, int, None...);\n"
    "#endif\n"
    "#define COPYLIFT_CLASSIFY(name) template <class T, class... None> bool name(T, None...);\n"
    "COPYLIFT_CLASSIFY(isfinite) COPYLIFT_CLASSIFY(isinf) COPYLIFT_CLASSIFY(isnan) COPYLIFT_CLASSIFY(signbit)\n"
    "#undef COPYLIFT_CLASSIFY\n";

static const char texture_references[] =
    "struct textureReference {\n"
    "  int normalized;\n"
    "  cudaTextureFilterMode filterMode;\n"
    "  cudaTextureAddressMode addressMode[3];\n"
    "  cudaChannelFormatDesc channelDesc;\n"
    "};\n"
    "template <class T, int = 1, cudaTextureReadMode = cudaReadModeElementType>\n"
    "struct __attribute__((device_builtin_texture_type)) texture : textureReference {};\n"
    "#define COPYLIFT_FETCH(name) \\\n"
    "  template <class T, int N, class... At> __device__ T name(texture<T, N, cudaReadModeElementType>, At...); \\\n"
    "  template <class T, int N, class... At> __device__ float name(texture<T, N, cudaReadModeNormalizedFloat>, "
    "At...);\n"
    "COPYLIFT_FETCH(tex1Dfetch) COPYLIFT_FETCH(tex1D) COPYLIFT_FETCH(tex2D) COPYLIFT_FETCH(tex3D)\n"
    "#undef COPYLIFT_FETCH\n"
    "template <class... Any> cudaError_t cudaBindTexture(Any...);\n"
    "template <class... Any> cudaError_t cudaBindTexture2D(Any...);\n"
    "template <class... Any> cudaError_t cudaBindTextureToArray(Any...);\n"
    "template <class... Any> cudaError_t cudaUnbindTexture(Any...);\n";

static const char device_properties[] =
    "struct __copylift_properties : cudaDeviceProp {\n"
    "  int clockRate, memoryClockRate, computeMode, deviceOverlap, kernelExecTimeoutEnabled;\n"
    "};\n"
    "#define cudaDeviceProp __copylift_properties\n";

static const char cub_operators[] =
    "#define COPYLIFT_OPERATOR(name, result) struct name { template <class A, class B> \\\n"
    "  __host__ __device__ auto operator()(const A &a, const B &b) const { return result; } };\n"
    "namespace cub {\n"
    "COPYLIFT_OPERATOR(Sum, a + b) COPYLIFT_OPERATOR(Equality, a == b)\n"
    "COPYLIFT_OPERATOR(Max, b > a ? b : a) COPYLIFT_OPERATOR(Min, b < a ? b : a)\n"
    "}\n"
    "#undef COPYLIFT_OPERATOR\n";

static const char openmp[] = "#pragma once\n"
                             "extern \"C\" {\n"
                             "void omp_set_num_threads(int);\n"
                             "int omp_get_num_threads(void);\n"
                             "int omp_get_max_threads(void);\n"
                             "int omp_get_thread_num(void);\n"
                             "int omp_get_num_procs(void);\n"
                             "double omp_get_wtime(void);\n"
                             "}\n";

const char *prelude_resource_directory(const Strings *arguments)
{
    static const char flag[] = "-resource-dir";
    const char *directory = NULL;
    for (size_t i = 0; i < arguments->count; i++) {
        const char *argument = arguments->items[i];
        if (string_equal(argument, flag) && i + 1 < arguments->count)
            directory = arguments->items[i + 1];
        else if (string_starts_with(argument, flag) && argument[strlen(flag)] == '=')
            directory = argument + strlen(flag) + 1;
    }
    return directory;
}

bool prelude_is_hip(const Strings *arguments)
{
    for (size_t i = 0; i + 1 < arguments->count; i++)
        if (string_equal(arguments->items[i], "-x"))
            return string_equal(arguments->items[i + 1], "hip");
    return false;
}

static const char *add_header(Arena *arena, ParseRequest *request, const char *directory, const char *name,
                              const char *text)
{
    const char *path = string_format(arena, "%s/include/%s", directory, name);
    VEC_PUSH(arena, request->overlays, (Overlay){path, text, strlen(text)});
    return path;
}

bool prelude_add_header(Arena *arena, ParseRequest *request, const char *name, const char *text)
{
    const char *directory = prelude_resource_directory(&request->arguments);
    return directory && add_header(arena, request, directory, name, text);
}

bool prelude_add_removed_api(Arena *arena, ParseRequest *request, RemovedApi api)
{
    const char *directory = prelude_resource_directory(&request->arguments);
    if (!directory || prelude_is_hip(&request->arguments) || request->removed_apis & api)
        return false;
    request->removed_apis |= api;
    const char *text = api == REMOVED_TEXTURE_REFERENCES  ? texture_references
                       : api == REMOVED_DEVICE_PROPERTIES ? device_properties
                                                          : cub_operators;
    const char *path = add_header(arena, request, directory, string_format(arena, "copylift_removed_%d.h", api), text);
    VEC_PUSH(arena, request->arguments, "-include");
    VEC_PUSH(arena, request->arguments, path);
    return true;
}

ParseRequest prelude_apply(Arena *arena, const ParseRequest *request)
{
    static const char *const own[] = {"--cuda-device-only", "-ferror-limit=0", "-w", "-fno-spell-checking",
                                      /* Some warnings are errors by default, which -w does not silence. */
                                      "-Wno-everything", "-fpch-instantiate-templates",
                                      /* Without the device library, the driver would pick the oldest way to launch. */
                                      "-Xclang", "-target-sdk-version=12.0"};
    ParseRequest full = *request;
    full.arguments = (Strings){0};
    full.overlays = (Overlays){0};
    const bool is_hip = prelude_is_hip(&request->arguments);
    VEC_PUSH(arena, full.arguments, "-x");
    VEC_PUSH(arena, full.arguments, is_hip ? "hip" : "cuda");
    for (size_t i = 0; i < COUNT_OF(own); i++)
        VEC_PUSH(arena, full.arguments, own[i]);
    VEC_FOR (overlay, request->overlays)
        VEC_PUSH(arena, full.overlays, overlay);
    const char *directory = prelude_resource_directory(&request->arguments);
    bool has_toolkit = true;
    VEC_FOR (argument, request->arguments)
        has_toolkit = has_toolkit && !string_equal(argument, "-nocudainc");
    if (directory) {
        add_header(arena, &full, directory, "__clang_cuda_builtin_vars.h", builtin_variables);
        if (access(string_format(arena, "%s/include/omp.h", directory), R_OK) != 0)
            add_header(arena, &full, directory, "omp.h", openmp);
    }
    if (directory && has_toolkit && !is_hip) {
        const char *path = add_header(arena, &full, directory, "copylift_prelude.h", gaps);
        VEC_PUSH(arena, full.arguments, "-include");
        VEC_PUSH(arena, full.arguments, path);
    }
    if (request->precompiled) {
        /* Its owner has checked it. clang's own check would refuse the overlays. */
        const char *words[] = {"-include-pch", request->precompiled->path, "-Xclang", "-fno-validate-pch"};
        for (size_t i = 0; i < COUNT_OF(words); i++)
            VEC_PUSH(arena, full.arguments, words[i]);
    }
    VEC_FOR (argument, request->arguments)
        VEC_PUSH(arena, full.arguments, argument);
    full.removed_apis = 0;
    for (RemovedApi api = REMOVED_TEXTURE_REFERENCES; api <= REMOVED_CUB_OPERATORS; api *= 2)
        if (request->removed_apis & api)
            prelude_add_removed_api(arena, &full, api);
    return full;
}
