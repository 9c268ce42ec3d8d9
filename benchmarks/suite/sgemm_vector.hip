// A matrix product with 64x64x16 tiles and clang's vectors: the baseline of the direct-to-LDS port.
#define BASELINE
#include "../../tests/ports/sgemm_direct.hip"
#include "support.h"

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}
