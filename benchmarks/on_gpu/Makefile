# `make` runs the cases under compute-sanitizer, times the suite, and writes results/table.md.
# `make cases` and `make times` do one half each. Results are printed as they come, and a failure stops nothing else.
NVCC = nvcc
JOBS = $(shell nproc)
ROUNDS = 1
TOOLS = memcheck racecheck
# The seconds after which one program counts as hung.
LIMIT = 40
export NVCC JOBS ROUNDS TOOLS LIMIT

include settings.mk
include common.mk

.PHONY: all cases times case-programs timed-programs clean
all cases times:
	@MAKE='$(MAKE)' sh ./run $@

case-programs: $(patsubst %.cu,%.program,$(wildcard cases/*/*.cu))
timed-programs: compare cublas $(patsubst %.cu,%.program,$(wildcard timed/*/*.cu))

clean:
	rm -rf results compare cublas probe.o cases/*/*.program timed/*/*.program

COMPILE = $(NVCC) -std=c++17 -w -isystem include $(FLAGS)

# A plan for sm_80 takes the headers' sm_80 code, whatever the GPU is.
cases/%.sm_80.program: cases/%.sm_80.cu
	$(COMPILE) -lineinfo -gencode=arch=compute_80,code=$(ARCH:a=) $< -o $@
cases/%.program: cases/%.cu
	$(COMPILE) -lineinfo $(NVCC_ARCH) $< -o $@
timed/%.program: timed/%.cu probe.o
	$(COMPILE) -O2 $(NVCC_ARCH) -Ibenchmarks/suite -Ibenchmarks/suite/rivals $^ $(WRAP_CUDA) -o $@
probe.o: probe.cpp
	$(NVCC) -O2 -c $< -o $@
compare: compare.cpp
	$(NVCC) -O1 $< -o $@
cublas: benchmarks/suite/rivals/cublas.cu
	$(COMPILE) -O2 $(NVCC_ARCH) $< -lcublas -o $@
