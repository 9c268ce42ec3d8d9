// A stand-in for the CUDA and HIP runtimes, for the tests of `copylift bench` and --tune. It runs no device code.
//
// A launch adds 1 to the first int of the kernel's third argument, and advances a clock. A version is named by its
// program's file, and each list below is of the form "original=100 rewritten=50 *=75".
//   MOCK_TIMES   the microseconds that a launch takes
//   MOCK_STEPS   what it adds in place of 1; 0 adds the process's id, and -1 nothing
//   MOCK_LOG     a file that gets a line for each launch: the version, and the int that the launch found
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <unistd.h>

struct Size {
    unsigned x, y, z;
};

static double now;
static Size pushed_grid, pushed_block;

static std::string version()
{
    const std::string name = program_invocation_short_name;
    return name.substr(0, name.rfind('.'));
}

static double setting(const char *variable, double otherwise)
{
    std::istringstream list(std::getenv(variable) ? std::getenv(variable) : "");
    for (std::string word; list >> word;)
        if (word.substr(0, word.find('=')) == version() || word[0] == '*')
            return std::atof(word.c_str() + word.find('=') + 1);
    return otherwise;
}

static int launch(void **arguments)
{
    int &counter = **static_cast<int **>(arguments[2]);
    if (FILE *log = std::getenv("MOCK_LOG") ? std::fopen(std::getenv("MOCK_LOG"), "a") : nullptr) {
        std::fprintf(log, "%s %d\n", version().c_str(), counter);
        std::fclose(log);
    }
    const int step = setting("MOCK_STEPS", 1);
    counter += step > 0 ? step : step ? 0 : getpid();
    static int launches;
    now += setting("MOCK_TIMES", 100) * (launches++ < 3 ? 10 : 1); // a cold GPU is slow
    return 0;
}

// Fresh memory differs from run to run, as a device's may.
static int allocate(void **start, size_t bytes)
{
    std::memset(*start = std::malloc(bytes), getpid(), bytes);
    return 0;
}

#define SUCCEEDS(name, parameters, ...)                                                                                \
    extern "C" int name parameters                                                                                     \
    {                                                                                                                  \
        __VA_ARGS__;                                                                                                   \
        return 0;                                                                                                      \
    }

#define RUNTIME(gpu)                                                                                                   \
    extern "C" void *__##gpu##RegisterFatBinary(void *binary)                                                          \
    {                                                                                                                  \
        return binary;                                                                                                 \
    }                                                                                                                  \
    extern "C" const char *gpu##GetErrorString(int)                                                                    \
    {                                                                                                                  \
        return "a mock's error";                                                                                       \
    }                                                                                                                  \
    SUCCEEDS(__##gpu##RegisterFatBinaryEnd, ())                                                                        \
    SUCCEEDS(__##gpu##UnregisterFatBinary, ())                                                                         \
    SUCCEEDS(__##gpu##RegisterFunction, ())                                                                            \
    SUCCEEDS(__##gpu##InitModule, ())                                                                                  \
    SUCCEEDS(__##gpu##GetKernel, (const void **handle, const char *kernel), *handle = kernel + 1)                      \
    SUCCEEDS(__##gpu##PushCallConfiguration, (Size grid, Size block), pushed_grid = grid, pushed_block = block)        \
    SUCCEEDS(__##gpu##PopCallConfiguration, (Size * grid, Size * block, size_t *shared, void **stream),                \
             *grid = pushed_grid, *block = pushed_block, *shared = 0, *stream = nullptr)                               \
    SUCCEEDS(__##gpu##LaunchKernel, (const void *, Size, Size, void **arguments), launch(arguments))                   \
    SUCCEEDS(gpu##LaunchKernel, (const void *, Size, Size, void **arguments), launch(arguments))                       \
    SUCCEEDS(gpu##Malloc, (void **start, size_t bytes), allocate(start, bytes))                                        \
    SUCCEEDS(gpu##Free, (void *start), std::free(start))                                                               \
    SUCCEEDS(gpu##Memcpy, (void *to, void *from, size_t bytes), std::memcpy(to, from, bytes))                          \
    SUCCEEDS(gpu##MemcpyAsync, (void *to, void *from, size_t bytes), std::memcpy(to, from, bytes), now += 1000)        \
    SUCCEEDS(gpu##MemsetAsync, (void *to, int value, size_t bytes), std::memset(to, value, bytes))                     \
    SUCCEEDS(gpu##GetSymbolAddress, (void **address, void *symbol), *address = symbol)                                 \
    SUCCEEDS(gpu##GetLastError, ())                                                                                    \
    SUCCEEDS(gpu##DeviceSynchronize, ())                                                                               \
    SUCCEEDS(gpu##StreamSynchronize, ())                                                                               \
    SUCCEEDS(gpu##StreamIsCapturing, ())                                                                               \
    SUCCEEDS(gpu##EventCreate, (double **event), *event = new double)                                                  \
    SUCCEEDS(gpu##EventDestroy, (double *event), delete event)                                                         \
    SUCCEEDS(gpu##EventRecord, (double *event), *event = now)                                                          \
    SUCCEEDS(gpu##EventSynchronize, ())                                                                                \
    SUCCEEDS(gpu##EventElapsedTime, (float *milliseconds, double *start, double *stop),                                \
             *milliseconds = (*stop - *start) / 1000)

RUNTIME(cuda)
SUCCEEDS(__cudaRegisterManagedVar, (void **, void **address, char *, const char *, int, size_t bytes),
         *address = std::calloc(bytes, 1))
RUNTIME(hip)
