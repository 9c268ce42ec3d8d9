from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(name="tiled", ext_modules=[CUDAExtension("tiled", ["tiled.cu"])], cmdclass={"build_ext": BuildExtension})
