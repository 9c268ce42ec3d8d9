# rattler-build build --recipe packaging/conda/recipe.yaml -c conda-forge
package:
  name: copylift
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - cmake -S . -B conda-build -G Ninja $CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX=$PREFIX
      -DCMAKE_INSTALL_LIBDIR=lib -DCOPYLIFT_LLVM_ROOT=$PREFIX -DCOPYLIFT_TESTS=OFF
    - cmake --build conda-build -j $CPU_COUNT
    - cmake --install conda-build --strip

requirements:
  build:
    - gcc_linux-64 14.*
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.34.*
    - cmake
    - ninja
  host:
    - clangdev 22.*
    - llvmdev 22.*
    - jansson
    - libgit2
    - libz3
    - yaml
  run:
    # Sources are parsed with clang's own headers and the C++ library's, and verify runs clang++.
    - clangxx 22.*
    - libclang13 22.*
    - clang-format 22.*
    - libllvm22
    - libgcc-devel_linux-64 14.*
    - libstdcxx-devel_linux-64 14.*
    # The toolkit's headers and libdevice. clang's CUDA wrapper includes one of cuRAND's headers.
    - cuda-cudart-dev
    - cuda-nvcc-dev_linux-64
    - cuda-nvvm-tools
    - cuda-cccl
    - libcurand-dev
    - cuda-version >=12,<13.1

tests:
  - files:
      source:
        - examples/sgemm.cu
        - examples/support.h
    requirements:
      run:
        - cuda-nvcc-impl
        - cuda-nvcc-tools
        - gxx 14.*
    script:
      - copylift rewrite --strict examples/sgemm.cu -o rewritten.cu
      - grep -q copylift/async.h rewritten.cu
      - copylift verify examples/sgemm.cu
      - copylift cc --strict nvcc -arch=sm_80 -ptx examples/sgemm.cu
      - grep -q 'cp\.async' sgemm.ptx

about:
  summary: Rewrites CUDA and HIP kernels to use asynchronous copies
