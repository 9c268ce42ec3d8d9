# The linker sends these calls through probe.cpp, which defines a __wrap_ for each.
WRAP_CUDA = $(addprefix -Xlinker --wrap=,__cudaRegisterFunction __cudaRegisterVar __cudaGetKernel __cudaLaunchKernel \
  __cudaLaunchKernel_ptsz cudaLaunchKernel cudaLaunchKernel_ptsz cudaMalloc cudaMallocManaged cudaMallocPitch \
  cudaMallocAsync cudaMallocAsync_ptsz cudaMallocHost cudaHostAlloc cudaFree cudaFreeAsync cudaFreeAsync_ptsz \
  cudaFreeHost __cudaRegisterManagedVar)
WRAP_HIP = $(addprefix -Xlinker --wrap=,__hipRegisterFunction __hipRegisterVar hipLaunchKernel hipLaunchKernel_spt \
  hipMalloc hipMallocManaged hipMallocPitch hipMallocAsync hipHostMalloc hipFree hipFreeAsync hipHostFree \
  __hipRegisterManagedVar)

# -arch=sm_90a would also compile for plain sm_90, which lacks some of its instructions.
NVCC_ARCH = $(if $(filter %a %f,$(ARCH)),-gencode=arch=$(ARCH:sm_%=compute_%)$(COMMA)code=$(ARCH),-arch=$(ARCH))
COMMA = ,
