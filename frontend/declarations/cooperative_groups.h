// Blocks, their tiles and the grid.
#pragma once

namespace cooperative_groups
{

class thread_group
{
  public:
    __device__ void sync() const;
    __device__ unsigned thread_rank() const;
    __device__ unsigned size() const;
};

class thread_block : public thread_group
{
  public:
    static __device__ void sync();
    static __device__ unsigned thread_rank();
    static __device__ unsigned size();
    static __device__ unsigned num_threads();
    static __device__ dim3 thread_index();
    static __device__ dim3 group_index();
    static __device__ dim3 group_dim();
};

class grid_group
{
  public:
    __device__ void sync() const;
    static __device__ unsigned long long thread_rank();
    static __device__ unsigned long long size();
};

template <unsigned Size, class Parent = void> class thread_block_tile : public thread_group
{
  public:
    __device__ void sync() const;
    __device__ unsigned thread_rank() const;
    __device__ unsigned meta_group_rank() const;
    __device__ unsigned meta_group_size() const;
    static __device__ constexpr unsigned size()
    {
        return Size;
    }
    template <class T> __device__ T shfl(T value, int lane) const;
    template <class T> __device__ T shfl_down(T value, unsigned delta) const;
    template <class T> __device__ T shfl_up(T value, unsigned delta) const;
    template <class T> __device__ T shfl_xor(T value, unsigned lanes) const;
};

__device__ thread_block this_thread_block();
__device__ grid_group this_grid();
template <unsigned Size, class Parent> __device__ thread_block_tile<Size> tiled_partition(const Parent &);
template <class Group> __device__ void sync(const Group &);

} // namespace cooperative_groups
