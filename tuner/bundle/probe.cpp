// Linked into a program with --wrap, this times its launches and hashes what they write. C++11; CUDA or HIP.
//
// A sampled launch is replayed: the memory that it changes is put back before each repeat, so the program goes on as
// after one launch. Launches are numbered in order, and a number means the same launch in every version.
//
//   COPYLIFT_PROBE_OUTPUT     the file for the records; without it the program runs as usual
//   COPYLIFT_PROBE_LAUNCHES   the numbers to sample, after the last of which the program ends. Without it, the first
//                             launch of each kernel and shape is sampled
#if defined(__HIP__) || defined(__HIP_PLATFORM_AMD__)
#include <hip/hip_runtime_api.h>
#define PROBE_HIP
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif

#ifndef __HIP_DEVICE_COMPILE__
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

typedef GPU(Error_t) Status;
typedef GPU(Stream_t) Stream;

// Declares the runtime's own function, which an older runtime may lack, and starts the one that stands in for it.
#define WRAP(type, name, ...)                                                                                          \
    extern "C" __attribute__((weak)) type __real_##name(__VA_ARGS__);                                                  \
    extern "C" type __wrap_##name(__VA_ARGS__)

#ifdef PROBE_HIP
extern "C" __attribute__((weak)) Status __real_hipMalloc(void **, size_t), __real_hipFree(void *);
#define REAL(name) __real_hip##name
#else
extern "C" __attribute__((weak)) Status __real_cudaMalloc(void **, size_t), __real_cudaFree(void *);
extern "C" __attribute__((weak)) char __cudaInitModule(void **);
#define REAL(name) __real_cuda##name
#endif

namespace
{

const size_t most_shapes = 4, least_repeats = 5, most_repeats = 41, most_warm_ups = 200;
const double warm_up_microseconds = 50e3, repeat_microseconds = 100e3;

struct Region {
    void *start;
    size_t bytes;
};

// A __managed__ variable. The runtime fills in its address when it loads the module.
struct Managed {
    void **module, **address;
    size_t bytes;
};

struct Shape {
    long first_launch, launches;
};

struct Probe {
    std::recursive_mutex lock;
    FILE *records = nullptr;
    bool is_survey = true;
    std::set<long> wanted;
    long launches = 0;
    double helper_microseconds = 0; // of copylift's own kernels, which count towards the launch that they prepare
    std::map<const void *, std::string> symbols;
    std::map<std::string, std::map<std::string, Shape>> shapes;
    std::vector<Region> allocations, variables;
    std::vector<Managed> managed;
};

void write_counts();

// Kernels register before main and memory is freed after it, so this is made on demand and never destroyed.
Probe &probe()
{
    static Probe *const only = [] {
        Probe *made = new Probe;
        const char *path = std::getenv("COPYLIFT_PROBE_OUTPUT"), *list = std::getenv("COPYLIFT_PROBE_LAUNCHES");
        made->records = path ? std::fopen(path, "w") : nullptr;
        made->is_survey = !list;
        for (char *end; list && *list; list = end + (*end != '\0'))
            made->wanted.insert(std::strtol(list, &end, 10));
        if (made->records)
            std::atexit(write_counts);
        return made;
    }();
    return *only;
}

void write_counts()
{
    for (const auto &kernel : probe().shapes)
        for (const auto &shape : kernel.second)
            std::fprintf(probe().records, "count %ld %ld\n", shape.second.first_launch, shape.second.launches);
    std::fflush(probe().records);
}

void check(Status status)
{
    if (status == GPU(Success))
        return;
    std::fprintf(stderr, "launch %ld: %s\n", probe().launches, GPU(GetErrorString)(status));
    std::_Exit(1);
}

uint64_t mixed(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
    return hash ^ hash >> 29;
}

uint64_t hash_of(Region region)
{
    const size_t piece = 16 << 20;
    std::vector<uint64_t> words;
    uint64_t hash = region.bytes;
    for (size_t done = 0; done < region.bytes; done += piece) {
        const size_t bytes = std::min(piece, region.bytes - done);
        words.assign((bytes + 7) / 8, 0);
        check(GPU(Memcpy)(words.data(), static_cast<char *>(region.start) + done, bytes, GPU(MemcpyDefault)));
        for (uint64_t word : words)
            hash = mixed(hash, word);
    }
    return hash;
}

// A region's contents before a launch: on the device if there is room, which makes them quick to put back.
class Backup
{
  public:
    explicit Backup(Region saved) : region(saved), before(hash_of(saved))
    {
        if (REAL(Malloc)(&on_device, region.bytes) != GPU(Success)) {
            (void)GPU(GetLastError)();
            on_device = nullptr;
            on_host.resize(region.bytes);
        }
        check(GPU(Memcpy)(copy(), region.start, region.bytes, GPU(MemcpyDefault)));
    }

    void release()
    {
        if (on_device)
            check(REAL(Free)(on_device));
    }

    void restore(Stream stream)
    {
        check(GPU(MemcpyAsync)(region.start, copy(), region.bytes, GPU(MemcpyDefault), stream));
    }

    Region region;
    uint64_t before;

  private:
    void *on_device = nullptr;
    std::vector<char> on_host;

    void *copy()
    {
        return on_device ? on_device : on_host.data();
    }
};

std::vector<Backup> back_up_everything()
{
    std::vector<Backup> backups;
    for (Region region : probe().allocations)
        backups.emplace_back(region);
    for (Region variable : probe().variables) {
        void *address = nullptr;
        if (GPU(GetSymbolAddress)(&address, variable.start) == GPU(Success))
            backups.emplace_back(Region{address, variable.bytes});
        else
            (void)GPU(GetLastError)();
    }
    for (Managed variable : probe().managed) {
#ifndef PROBE_HIP
        if (!*variable.address)
            __cudaInitModule(variable.module);
#endif
        if (*variable.address)
            backups.emplace_back(Region{*variable.address, variable.bytes});
    }
    return backups;
}

template <class Launch> double median_microseconds(Launch launch, Stream stream, const std::vector<Backup *> &changed)
{
    GPU(Event_t) start, stop;
    check(GPU(EventCreate)(&start));
    check(GPU(EventCreate)(&stop));
    const auto once = [&] {
        for (Backup *backup : changed)
            backup->restore(stream);
        float milliseconds = 0;
        check(GPU(EventRecord)(start, stream));
        check(launch());
        check(GPU(EventRecord)(stop, stream));
        check(GPU(EventSynchronize)(stop));
        check(GPU(EventElapsedTime)(&milliseconds, start, stop));
        return 1e3 * milliseconds;
    };
    double spent = 0;
    for (size_t i = 0; i < most_warm_ups && spent < warm_up_microseconds; i++)
        spent += once();
    std::vector<double> times;
    for (spent = 0; times.size() < least_repeats || (times.size() < most_repeats && spent < repeat_microseconds);) {
        times.push_back(once());
        spent += times.back();
    }
    check(GPU(EventDestroy)(start));
    check(GPU(EventDestroy)(stop));
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

template <class Launch> Status replay(Launch launch, Stream stream, double &microseconds, uint64_t &digest)
{
    check(GPU(DeviceSynchronize)());
    std::vector<Backup> backups = back_up_everything();
    check(GPU(DeviceSynchronize)()); // a copy within the device need not have ended, and other streams do not wait
    const Status status = launch();
    if (status == GPU(Success)) {
        check(GPU(DeviceSynchronize)());
        std::vector<Backup *> changed;
        for (Backup &backup : backups) {
            const uint64_t after = hash_of(backup.region);
            if (after != backup.before) {
                changed.push_back(&backup);
                digest = mixed(digest, after);
            }
        }
        microseconds = median_microseconds(launch, stream, changed);
    }
    for (Backup &backup : backups)
        backup.release();
    return status;
}

std::string extents(dim3 size)
{
    return std::to_string(size.x) + (size.y > 1 || size.z > 1 ? "x" + std::to_string(size.y) : "") +
           (size.z > 1 ? "x" + std::to_string(size.z) : "");
}

bool is_capturing(Stream stream)
{
    GPU(StreamCaptureStatus) capture = GPU(StreamCaptureStatusNone);
    return GPU(StreamIsCapturing)(stream, &capture) != GPU(Success) || capture != GPU(StreamCaptureStatusNone);
}

bool is_first_of_its_shape(const std::string &symbol, const std::string &shape)
{
    std::map<std::string, Shape> &known = probe().shapes[symbol];
    if (!known.count(shape) && known.size() == most_shapes)
        return false;
    return known.insert({shape, Shape{probe().launches, 0}}).first->second.launches++ == 0;
}

template <class Launch> Status intercept(const void *kernel, dim3 grid, dim3 block, Stream stream, Launch launch)
{
    Probe &p = probe();
    std::lock_guard<std::recursive_mutex> guard(p.lock);
    if (!p.records || !p.symbols.count(kernel) || is_capturing(stream))
        return launch();
    const std::string &symbol = p.symbols[kernel];
    double microseconds = 0;
    uint64_t digest = 0;
    if (symbol.compare(0, std::strlen("_ZN8copylift"), "_ZN8copylift") == 0) {
        const Status status = p.wanted.count(p.launches + 1) ? replay(launch, stream, microseconds, digest) : launch();
        p.helper_microseconds += microseconds;
        return status;
    }
    const std::string shape = extents(grid) + "," + extents(block);
    p.launches++;
    if (!(p.is_survey ? is_first_of_its_shape(symbol, shape) : p.wanted.erase(p.launches)))
        return launch();
    const Status status = replay(launch, stream, microseconds, digest);
    if (status == GPU(Success))
        std::fprintf(p.records, "launch %ld %s %s %llx %.3f\n", p.launches, symbol.c_str(), shape.c_str(),
                     static_cast<unsigned long long>(digest), microseconds + p.helper_microseconds);
    std::fflush(p.records);
    p.helper_microseconds = 0;
    if (!p.is_survey && p.wanted.empty())
        std::_Exit(0);
    return status;
}

// New memory is cleared, or what a kernel leaves unwritten would differ from run to run.
Status track(Status status, void **start, size_t bytes, Stream stream = nullptr, bool is_host = false)
{
    std::lock_guard<std::recursive_mutex> guard(probe().lock);
    if (status != GPU(Success) || !probe().records || !bytes || is_capturing(stream))
        return status;
    probe().allocations.push_back({*start, bytes});
    if (is_host) {
        std::memset(*start, 0, bytes);
        return status;
    }
    check(GPU(MemsetAsync)(*start, 0, bytes, stream));
    check(GPU(StreamSynchronize)(stream));
    return status;
}

void *forget(void *start)
{
    std::lock_guard<std::recursive_mutex> guard(probe().lock);
    std::vector<Region> &all = probe().allocations;
    all.erase(std::remove_if(all.begin(), all.end(), [&](Region region) { return region.start == start; }), all.end());
    return start;
}

} // namespace

#define WRAP_LAUNCH(name)                                                                                              \
    WRAP(Status, name, const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, Stream stream)      \
    {                                                                                                                  \
        return intercept(kernel, grid, block, stream,                                                                  \
                         [=] { return __real_##name(kernel, grid, block, arguments, shared, stream); });               \
    }

#define WRAP_ASYNC(allocate, release)                                                                                  \
    WRAP(Status, allocate, void **start, size_t bytes, Stream stream)                                                  \
    {                                                                                                                  \
        return track(__real_##allocate(start, bytes, stream), start, bytes, stream);                                   \
    }                                                                                                                  \
    WRAP(Status, release, void *start, Stream stream)                                                                  \
    {                                                                                                                  \
        return __real_##release(forget(start), stream);                                                                \
    }

#define WRAP_RUNTIME(gpu, host_allocate, host_release)                                                                 \
    WRAP(void, __##gpu##RegisterFunction, void **module, const void *kernel, char *device, const char *symbol,         \
         int limit, void *thread, void *block, void *block_size, void *grid_size, void *warp_size)                     \
    {                                                                                                                  \
        probe().symbols[kernel] = symbol;                                                                              \
        __real___##gpu##RegisterFunction(module, kernel, device, symbol, limit, thread, block, block_size, grid_size,  \
                                         warp_size);                                                                   \
    }                                                                                                                  \
    WRAP(void, __##gpu##RegisterVar, void **module, void *variable, char *device, const char *symbol, int is_extern,   \
         size_t bytes, int is_constant, int is_global)                                                                 \
    {                                                                                                                  \
        if (!is_constant && !is_extern && bytes)                                                                       \
            probe().variables.push_back({variable, bytes});                                                            \
        __real___##gpu##RegisterVar(module, variable, device, symbol, is_extern, bytes, is_constant, is_global);       \
    }                                                                                                                  \
    WRAP(Status, gpu##Malloc, void **start, size_t bytes)                                                              \
    {                                                                                                                  \
        return track(__real_##gpu##Malloc(start, bytes), start, bytes);                                                \
    }                                                                                                                  \
    WRAP(Status, gpu##MallocManaged, void **start, size_t bytes, unsigned flags)                                       \
    {                                                                                                                  \
        return track(__real_##gpu##MallocManaged(start, bytes, flags), start, bytes);                                  \
    }                                                                                                                  \
    WRAP(Status, gpu##MallocPitch, void **start, size_t *pitch, size_t width, size_t height)                           \
    {                                                                                                                  \
        const Status status = __real_##gpu##MallocPitch(start, pitch, width, height);                                  \
        return status == GPU(Success) ? track(status, start, *pitch * height) : status;                                \
    }                                                                                                                  \
    WRAP(Status, host_allocate, void **start, size_t bytes, unsigned flags)                                            \
    {                                                                                                                  \
        return track(__real_##host_allocate(start, bytes, flags), start, bytes, nullptr, true);                        \
    }                                                                                                                  \
    WRAP(Status, gpu##Free, void *start)                                                                               \
    {                                                                                                                  \
        return __real_##gpu##Free(forget(start));                                                                      \
    }                                                                                                                  \
    WRAP(Status, host_release, void *start)                                                                            \
    {                                                                                                                  \
        return __real_##host_release(forget(start));                                                                   \
    }

// The runtime's headers rename these when each thread has its own default stream.
#undef cudaLaunchKernel
#undef cudaMallocAsync
#undef cudaFreeAsync
#undef hipLaunchKernel

#ifdef PROBE_HIP
WRAP_RUNTIME(hip, hipHostMalloc, hipHostFree)
WRAP_ASYNC(hipMallocAsync, hipFreeAsync)
WRAP_LAUNCH(hipLaunchKernel)
WRAP_LAUNCH(hipLaunchKernel_spt)

WRAP(void, __hipRegisterManagedVar, void **module, void **address, void *initial, const char *symbol, size_t bytes,
     unsigned alignment)
{
    probe().managed.push_back({module, address, bytes});
    __real___hipRegisterManagedVar(module, address, initial, symbol, bytes, alignment);
}
#else
WRAP_RUNTIME(cuda, cudaHostAlloc, cudaFreeHost)
WRAP_ASYNC(cudaMallocAsync, cudaFreeAsync)
WRAP_ASYNC(cudaMallocAsync_ptsz, cudaFreeAsync_ptsz)
WRAP_LAUNCH(cudaLaunchKernel)
WRAP_LAUNCH(cudaLaunchKernel_ptsz)

WRAP(void, __cudaRegisterManagedVar, void **module, void **address, char *device, const char *symbol, int is_extern,
     size_t bytes, int is_constant, int is_global)
{
    if (!is_extern && bytes)
        probe().managed.push_back({module, address, bytes});
    __real___cudaRegisterManagedVar(module, address, device, symbol, is_extern, bytes, is_constant, is_global);
}

WRAP(Status, cudaMallocHost, void **start, size_t bytes)
{
    return track(__real_cudaMallocHost(start, bytes), start, bytes, nullptr, true);
}

// From CUDA 13, <<< >>> launches a handle.
WRAP_LAUNCH(__cudaLaunchKernel)
WRAP_LAUNCH(__cudaLaunchKernel_ptsz)

WRAP(Status, __cudaGetKernel, const void **handle, const void *kernel)
{
    const Status status = __real___cudaGetKernel(handle, kernel);
    std::lock_guard<std::recursive_mutex> guard(probe().lock);
    if (status == GPU(Success) && probe().symbols.count(kernel))
        probe().symbols[*handle] = probe().symbols[kernel];
    return status;
}
#endif
#endif
