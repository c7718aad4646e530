# PyTorch on Intel's MKL. It stands apart, so that each library runs on its own BLAS: in one
# environment it would move NumPy and scikit-learn from OpenBLAS to MKL.
name: rff-torch
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy
  - pytorch=*=cpu_mkl*
