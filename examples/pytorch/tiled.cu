// A PyTorch extension: a tiled matrix product, with AT_DISPATCH and packed accessors.
#include <ATen/ATen.h>
#include <torch/library.h>

constexpr int TILE = 16;

template <typename scalar_t> using Matrix = at::PackedTensorAccessor32<scalar_t, 2, at::RestrictPtrTraits>;

template <typename scalar_t>
__global__ void matmul_kernel(const Matrix<scalar_t> a, const Matrix<scalar_t> b, Matrix<scalar_t> c)
{
    __shared__ scalar_t a_tile[TILE][TILE], b_tile[TILE][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    const int m = a.size(0), n = b.size(1), depth = a.size(1);
    scalar_t sum = 0;
    for (int k = 0; k < depth; k += TILE) {
        a_tile[ty][tx] = row < m && k + tx < depth ? a[row][k + tx] : scalar_t(0);
        b_tile[ty][tx] = k + ty < depth && col < n ? b[k + ty][col] : scalar_t(0);
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a_tile[ty][i] * b_tile[i][tx];
        __syncthreads();
    }
    if (row < m && col < n)
        c[row][col] = sum;
}

at::Tensor tiled_matmul(const at::Tensor &a, const at::Tensor &b)
{
    TORCH_CHECK(a.size(1) == b.size(0), "the inner sizes differ");
    at::Tensor c = at::empty({a.size(0), b.size(1)}, a.options());
    const dim3 grid((c.size(1) + TILE - 1) / TILE, (c.size(0) + TILE - 1) / TILE);
    AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "tiled_matmul", [&] {
        matmul_kernel<scalar_t><<<grid, dim3(TILE, TILE)>>>(a.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>(),
                                                            b.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>(),
                                                            c.packed_accessor32<scalar_t, 2, at::RestrictPtrTraits>());
    });
    return c;
}

TORCH_LIBRARY(tiled, library)
{
    library.def("matmul", tiled_matmul);
}
