#if defined(__NVCC__) && !defined(__clang__)
#define FROM_HEADER 100
#else
#define FROM_HEADER 200
#endif
