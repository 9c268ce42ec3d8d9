// cuda_runtime.h, which every unit includes, has the part of this header that is provided.
