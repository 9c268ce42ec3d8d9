// Moves boxes of each rank with plain loads and stores or, with -DTMA, with tensor copies. The boxes hang over every
// edge of the tensor, whose rows and planes are padded. It also checks what the encoder refuses.
#include "tma.h"

#include <stdio.h>

enum { MAX_BOX = 512, WORDS = 8192 };

struct Corner {
    int at[5];
};

// The word of the tensor that belongs at this word of the tile, or -1 if it lies outside.
__device__ long long source_of(const Tensor &t, const Corner &corner, int word)
{
    if (t.swizzle == CU_TENSOR_MAP_SWIZZLE_128B)
        word ^= (word / 32 & 7) << 2;
    long long offset = 0;
    for (int i = 0; i < t.rank; i++) {
        const int count = (t.box[i] + t.steps[i] - 1) / t.steps[i], index = corner.at[i] + word % count * t.steps[i];
        if (index < 0 || index >= t.extents[i])
            return -1;
        offset += index * (i ? t.strides[i - 1] / 4 : 1);
        word /= count;
    }
    return offset;
}

#define COORDINATES(c) "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4])
#define RANKS(X) X(1, "%3") X(2, "%3, %4") X(3, "%3, %4, %5") X(4, "%3, %4, %5, %6") X(5, "%3, %4, %5, %6, %7")
#define LOAD(n, list) \
    if (from.rank == n) PTX("cp.async.bulk.tensor." #n "d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {" list "}], [%2];", \
                            SHARED(tile), "l"(&from_map), SHARED(&full), COORDINATES(read_at));
#define STORE(n, list) \
    if (to.rank == n) PTX("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group [%1, {" list "}], [%0];", \
                          SHARED(tile), "l"(&to_map), SHARED(&full), COORDINATES(write_at));

__global__ void move(const __grid_constant__ CUtensorMap from_map, const __grid_constant__ CUtensorMap to_map, Tensor from,
                     Tensor to, Corner read_at, Corner write_at, int words, int *seen)
{
    __shared__ __align__(1024) int tile[MAX_BOX];
    const int t = threadIdx.x;
#ifdef TMA
    __shared__ uint64_t full;
    if (t == 0) {
        INIT(&full, 1);
        ARRIVE_EXPECT(&full, 4 * words);
        RANKS(LOAD)
    }
    __syncthreads();
    WAIT(&full, 0);
#else
    for (int i = t; i < words; i += blockDim.x)
        tile[i] = source_of(from, read_at, i) < 0 ? 0 : ((int *)from.base)[source_of(from, read_at, i)];
#endif
    for (int i = t; i < words; i += blockDim.x) {
        seen[i] = tile[i];
        tile[i] += i;
    }
#ifdef TMA
    FENCE();
    __syncthreads();
    if (t == 0) {
        RANKS(STORE)
        COMMIT();
        WAIT_READ(0);
    }
#else
    for (int i = t; i < words; i += blockDim.x)
        if (source_of(to, write_at, i) >= 0)
            ((int *)to.base)[source_of(to, write_at, i)] = tile[i];
#endif
}

static int failures, *in, *out, *seen;
#define CHECK(condition) (void)((condition) || (printf("line %d fails\n", __LINE__), ++failures))

// Loads clip at an element and stores at 16 bytes, so the source's rows are one element shorter.
static void move_box(Tensor to, Corner read_at, Corner write_at)
{
    void *encoder;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encoder, 12000, cudaEnableDefault, NULL) == cudaSuccess);
    Tensor from = to;
    from.base = in;
    from.extents[0]--;
    CUtensorMap from_map, to_map;
    CHECK(!encode(&from_map, from, (decltype(&cuTensorMapEncodeTiled))encoder) && !encode(&to_map, to));
    int words = 1;
    for (int i = 0; i < to.rank; i++)
        words *= (to.box[i] + to.steps[i] - 1) / to.steps[i];
    move<<<1, 32>>>(from_map, to_map, from, to, read_at, write_at, words, seen);
}

static void check_encoder_limits()
{
    const Tensor good = {out, 2, {64, 8}, {256}, {32, 2}, {1, 1}};
    CUtensorMap maps[2];
    Tensor t;
#define ENCODED(change) (t = good, change, encode(maps, t) == CUDA_SUCCESS)
    CHECK(ENCODED(t.box[0] = 256) && !ENCODED(t.box[0] = 260) && !ENCODED(t.box[1] = 0) && !ENCODED(t.box[0] = 30));
    CHECK(ENCODED(t.base = out + 4) && !ENCODED(t.base = out + 2));
    CHECK(ENCODED(t.extents[1] = 1ull << 32) && !ENCODED(t.extents[1] = (1ull << 32) + 1) && !ENCODED(t.extents[0] = 0));
    CHECK(ENCODED(t.strides[0] = 272) && !ENCODED(t.strides[0] = 264) && !ENCODED(t.strides[0] = 1ull << 40));
    CHECK(!ENCODED(t.strides[0] = 240) && !ENCODED(t.rank = 0) && !ENCODED(t.rank = 6) && !ENCODED(t.steps[1] = 9));
    CHECK(!ENCODED(t.swizzle = CU_TENSOR_MAP_SWIZZLE_64B));
    CHECK(encode((CUtensorMap *)((char *)maps + 32), good) == CUDA_ERROR_INVALID_VALUE);
}

int main()
{
    static int values[WORDS];
    for (int i = 0; i < WORDS; i++) values[i] = 1000 * (i + 1);
    cudaMalloc(&in, sizeof values);
    cudaMalloc(&out, sizeof values);
    cudaMalloc(&seen, 4 * MAX_BOX);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    for (cuuint32_t rank = 1; rank <= 5; rank++) {
        const Tensor padded = {out, rank, {12, 3, 3, 3, 3}, {64, 256, 1024, 4096}, {8, 2, 3, 2, 2}, {1, 1, 1, 1, 1}};
        move_box(padded, {{-4, -1, -1, -1, -1}}, {{8, 2, 1, 2, 2}});
        move_box(padded, {{8, 2, 1, 2, 2}}, {{0, 0, 0, 1, 1}});
    }
    move_box({out, 2, {64, 32}, {256}, {32, 16}, {1, 1}, CU_TENSOR_MAP_SWIZZLE_128B}, {{36, 20}}, {{4, 1}});
    move_box({out, 2, {64, 32}, {256}, {16, 7}, {1, 3}}, {{4, 27}}, {{4, 1}});
    check_encoder_limits();
    int major;
    CHECK(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0) == cudaSuccess && major == 9);
    return failures;
}
