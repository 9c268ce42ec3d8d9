// The TMA instructions, one macro each, so that a fault is reported at the line that uses it.
#include <cuda.h>
#include <cuda_runtime.h>
#include <stdint.h>

#define SHARED(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))
#define PTX(text, ...) asm volatile(text ::__VA_ARGS__ : "memory")

#define INIT(bar, count) PTX("mbarrier.init.shared::cta.b64 [%0], %1;", SHARED(bar), "r"(count))
#define INVALIDATE(bar) PTX("mbarrier.inval.shared::cta.b64 [%0];", SHARED(bar))
#define ARRIVE(bar) PTX("mbarrier.arrive.shared::cta.b64 _, [%0];", SHARED(bar))
#define EXPECT(bar, bytes) PTX("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;", SHARED(bar), "r"(bytes))
#define ARRIVE_EXPECT(bar, bytes) PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;", SHARED(bar), "r"(bytes))
#define WAIT(bar, parity) \
    PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }", SHARED(bar), "r"(parity))

#define FENCE() PTX("fence.proxy.async.shared::cta;")
#define FENCE_GLOBAL() PTX("fence.proxy.async.global;")

#define BULK_LOAD(to, from, bytes, bar) \
    PTX("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", SHARED(to), "l"(from), "r"(bytes), SHARED(bar))
#define BULK_STORE(to, from, bytes) PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), SHARED(from), "r"(bytes))
#define LOAD_2D(to, map, x, y, bar) \
    PTX("cp.async.bulk.tensor.2d.shared::cta.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];", \
        SHARED(to), "l"(map), "r"(x), "r"(y), SHARED(bar))
#define STORE_2D(map, x, y, from) \
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.tile.bulk_group [%0, {%1, %2}], [%3];", "l"(map), "r"(x), "r"(y), SHARED(from))

#define COMMIT() PTX("cp.async.bulk.commit_group;")
#define WAIT_READ(groups) PTX("cp.async.bulk.wait_group.read " #groups ";")
#define WAIT_WRITTEN(groups) PTX("cp.async.bulk.wait_group " #groups ";")

// The encoder's arguments, innermost dimension first.
struct Tensor {
    void *base;
    cuuint32_t rank;
    cuuint64_t extents[5], strides[4];
    cuuint32_t box[5], steps[5];
    CUtensorMapSwizzle swizzle;
};

inline CUresult encode(CUtensorMap *map, const Tensor &t, decltype(&cuTensorMapEncodeTiled) encoder = cuTensorMapEncodeTiled)
{
    return encoder(map, CU_TENSOR_MAP_DATA_TYPE_UINT32, t.rank, t.base, t.extents, t.strides, t.box, t.steps,
                   CU_TENSOR_MAP_INTERLEAVE_NONE, t.swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}
