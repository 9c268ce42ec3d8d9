// The host calls that surround most launches. A missing one costs a remark, and proofs about the launches.
// COPYLIFT_API gives a name its cuda or hip prefix.
#pragma once

enum COPYLIFT_API(Error) {
    COPYLIFT_API(Success),
    COPYLIFT_API(ErrorInvalidValue),
    COPYLIFT_API(ErrorMemoryAllocation)
};
enum COPYLIFT_API(MemcpyKind) {
    COPYLIFT_API(MemcpyHostToHost),
    COPYLIFT_API(MemcpyHostToDevice),
    COPYLIFT_API(MemcpyDeviceToHost),
    COPYLIFT_API(MemcpyDeviceToDevice),
    COPYLIFT_API(MemcpyDefault)
};
enum COPYLIFT_API(FuncAttribute) {
    COPYLIFT_API(FuncAttributeMaxDynamicSharedMemorySize) = 8,
    COPYLIFT_API(FuncAttributePreferredSharedMemoryCarveout)
};
enum { COPYLIFT_API(StreamDefault), COPYLIFT_API(StreamNonBlocking) };
#define COPYLIFT_STATUS COPYLIFT_API(Error_t)
typedef COPYLIFT_API(Error) COPYLIFT_STATUS;
typedef struct CUstream_st *COPYLIFT_API(Stream_t);
typedef struct CUevent_st *COPYLIFT_API(Event_t);

struct COPYLIFT_PROPERTIES {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerMultiprocessor;
    int major, minor, multiProcessorCount, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
};

struct COPYLIFT_API(FuncAttributes) {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, maxDynamicSharedSizeBytes;
};

extern "C" {
COPYLIFT_STATUS COPYLIFT_API(LaunchKernel)(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                           COPYLIFT_API(Stream_t));

COPYLIFT_STATUS COPYLIFT_API(Malloc)(void **, size_t);
COPYLIFT_STATUS COPYLIFT_API(MallocManaged)(void **, size_t, unsigned flags = 1);
COPYLIFT_STATUS COPYLIFT_API(MallocHost)(void **, size_t);
COPYLIFT_STATUS COPYLIFT_API(MallocPitch)(void **, size_t *pitch, size_t width, size_t height);
COPYLIFT_STATUS COPYLIFT_API(MallocAsync)(void **, size_t, COPYLIFT_API(Stream_t));
COPYLIFT_STATUS COPYLIFT_API(FreeAsync)(void *, COPYLIFT_API(Stream_t));
COPYLIFT_STATUS COPYLIFT_API(Free)(void *);
COPYLIFT_STATUS COPYLIFT_API(FreeHost)(void *);
COPYLIFT_STATUS COPYLIFT_API(Memcpy)(void *, const void *, size_t, COPYLIFT_API(MemcpyKind));
COPYLIFT_STATUS COPYLIFT_API(MemcpyAsync)(void *, const void *, size_t, COPYLIFT_API(MemcpyKind),
                                          COPYLIFT_API(Stream_t) = 0);
COPYLIFT_STATUS COPYLIFT_API(Memset)(void *, int, size_t);
COPYLIFT_STATUS COPYLIFT_API(MemsetAsync)(void *, int, size_t, COPYLIFT_API(Stream_t) = 0);

COPYLIFT_STATUS COPYLIFT_API(GetLastError)();
COPYLIFT_STATUS COPYLIFT_API(PeekAtLastError)();
const char *COPYLIFT_API(GetErrorString)(COPYLIFT_STATUS);
const char *COPYLIFT_API(GetErrorName)(COPYLIFT_STATUS);
COPYLIFT_STATUS COPYLIFT_API(DeviceSynchronize)();
COPYLIFT_STATUS COPYLIFT_API(DeviceReset)();
COPYLIFT_STATUS COPYLIFT_API(SetDevice)(int);
COPYLIFT_STATUS COPYLIFT_API(GetDevice)(int *);
COPYLIFT_STATUS COPYLIFT_API(GetDeviceCount)(int *);
COPYLIFT_STATUS COPYLIFT_API(DeviceGetAttribute)(int *, int, int device);
COPYLIFT_STATUS COPYLIFT_API(GetDeviceProperties)(COPYLIFT_PROPERTIES *, int);

COPYLIFT_STATUS COPYLIFT_API(StreamCreate)(COPYLIFT_API(Stream_t) *);
COPYLIFT_STATUS COPYLIFT_API(StreamCreateWithFlags)(COPYLIFT_API(Stream_t) *, unsigned);
COPYLIFT_STATUS COPYLIFT_API(StreamSynchronize)(COPYLIFT_API(Stream_t));
COPYLIFT_STATUS COPYLIFT_API(StreamDestroy)(COPYLIFT_API(Stream_t));
COPYLIFT_STATUS COPYLIFT_API(EventCreate)(COPYLIFT_API(Event_t) *);
COPYLIFT_STATUS COPYLIFT_API(EventRecord)(COPYLIFT_API(Event_t), COPYLIFT_API(Stream_t) = 0);
COPYLIFT_STATUS COPYLIFT_API(EventSynchronize)(COPYLIFT_API(Event_t));
COPYLIFT_STATUS COPYLIFT_API(EventElapsedTime)(float *, COPYLIFT_API(Event_t), COPYLIFT_API(Event_t));
COPYLIFT_STATUS COPYLIFT_API(EventDestroy)(COPYLIFT_API(Event_t));
COPYLIFT_STATUS COPYLIFT_API(ProfilerStart)();
COPYLIFT_STATUS COPYLIFT_API(ProfilerStop)();
}

template <class T> COPYLIFT_STATUS COPYLIFT_API(Malloc)(T **, size_t);
template <class T> COPYLIFT_STATUS COPYLIFT_API(MallocManaged)(T **, size_t, unsigned flags = 1);
template <class T> COPYLIFT_STATUS COPYLIFT_API(MallocHost)(T **, size_t);
template <class T> COPYLIFT_STATUS COPYLIFT_API(MallocPitch)(T **, size_t *pitch, size_t width, size_t height);
template <class T> COPYLIFT_STATUS COPYLIFT_API(FuncGetAttributes)(COPYLIFT_API(FuncAttributes) *, T *kernel);
template <class T> COPYLIFT_STATUS COPYLIFT_API(FuncSetAttribute)(T *kernel, COPYLIFT_API(FuncAttribute), int);
template <class T>
COPYLIFT_STATUS COPYLIFT_API(MemcpyToSymbol)(const T &, const void *, size_t, size_t offset = 0,
                                             COPYLIFT_API(MemcpyKind) = COPYLIFT_API(MemcpyHostToDevice));
template <class T>
COPYLIFT_STATUS COPYLIFT_API(MemcpyFromSymbol)(void *, const T &, size_t, size_t offset = 0,
                                               COPYLIFT_API(MemcpyKind) = COPYLIFT_API(MemcpyDeviceToHost));

#undef COPYLIFT_STATUS
#undef COPYLIFT_PROPERTIES
#undef COPYLIFT_API
