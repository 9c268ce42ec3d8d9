
struct Point { float x, y, z; };
struct Pair { int key; float value; };
struct Box { double low[2], high[2]; };
struct Shorts { short x, y; };
struct Tagged {
    unsigned value;
    Tagged() = default;
    Tagged(const Tagged &) = default;
    __device__ Tagged &operator=(const Tagged &other) { value = other.value | 1; return *this; }
};

__device__ inline unsigned bits(int v) { return v; }
__device__ inline unsigned bits(unsigned v) { return v; }
__device__ inline unsigned bits(float v) { return __float_as_uint(v); }
__device__ inline unsigned bits(long long v) { return (unsigned)(v >> 32) * 7 + (unsigned)v; }
__device__ inline unsigned bits(double v) { return bits(__double_as_longlong(v)); }
__device__ inline unsigned bits(float2 v) { return bits(v.x) * 7 + bits(v.y); }
__device__ inline unsigned bits(float4 v) { return ((bits(v.x) * 7 + bits(v.y)) * 7 + bits(v.z)) * 7 + bits(v.w); }
__device__ inline unsigned bits(uchar4 v) { return ((v.x * 7 + v.y) * 7 + v.z) * 7 + v.w; }
__device__ inline unsigned bits(Point v) { return (bits(v.x) * 7 + bits(v.y)) * 7 + bits(v.z); }
__device__ inline unsigned bits(Pair v) { return bits(v.key) * 7 + bits(v.value); }
__device__ inline unsigned bits(Box v) { return bits(v.low[0]) + 3 * bits(v.low[1]) + 5 * bits(v.high[0]) + 7 * bits(v.high[1]); }
__device__ inline unsigned bits(Shorts v) { return v.x * 7 + v.y; }
__device__ inline unsigned bits(Tagged v) { return v.value; }

// A value that is neither zero nor likely to be in a buffer.
template <class T> __device__ T marked()
{
    T value = T();
    reinterpret_cast<unsigned char &>(value) = 0x5A;
    return value;
}

template <class T> __device__ T get(const T *from) { return *from; }
template <class T> __device__ void put(T &to, const T &value) { to = value; }
template <class T> __device__ void advance(T &position, int amount) { position += amount; }
__device__ inline void barrier() { __syncthreads(); }
#define BARRIER() __syncthreads()
#define ASSIGN(to, value) to = value

template <class T> struct DynamicShared {
    __device__ operator T *() const
    {
        extern __shared__ __align__(16) int words[];
        return (T *)words;
    }
};

__constant__ float constant_table[1024];
__device__ float device_table[1024];

// Every word is an ordinary float, of either sign, between 32 and 64.
inline void random_words(unsigned *words, size_t count, unsigned seed)
{
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525u + 1013904223u;
        words[i] = 0x42000000u | ((seed ^ seed >> 15) & 0x807FFFFFu);
    }
}

void *live_buffers[16];
int live_count;

inline void free_buffers()
{
    while (live_count)
        cudaFree(live_buffers[--live_count]);
}

inline void randomise(void *buffer, size_t bytes, unsigned seed)
{
    live_buffers[live_count++] = buffer;
    unsigned *words = new unsigned[bytes / 4 + 1];
    random_words(words, bytes / 4 + 1, seed);
    cudaMemcpy(buffer, words, bytes, cudaMemcpyHostToDevice);
    delete[] words;
}

template <class T> T *random_buffer(size_t count, unsigned seed)
{
    T *buffer;
    cudaMalloc(&buffer, count * sizeof(T));
    randomise(buffer, count * sizeof(T), seed);
    return buffer;
}

inline int *integer_buffer(int count, int (*value)(int))
{
    int *buffer = random_buffer<int>(count, 0);
    for (int i = 0; i < count; i++) {
        const int one = value(i);
        cudaMemcpy(buffer + i, &one, sizeof one, cudaMemcpyHostToDevice);
    }
    return buffer;
}

template <class T> T **pointer_table(T *pointer)
{
    T **table = random_buffer<T *>(1, 0);
    cudaMemcpy(table, &pointer, sizeof pointer, cudaMemcpyHostToDevice);
    return table;
}

inline void fill_tables()
{
    unsigned words[1024];
    random_words(words, 1024, 1);
    cudaMemcpyToSymbol(constant_table, words, sizeof words);
    cudaMemcpyToSymbol(device_table, words, sizeof words);
}

inline int at_run_time(int value)
{
    static volatile int zero;
    return value + zero;
}
