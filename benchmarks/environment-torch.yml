# PyTorch stands apart, so that each peer runs on its own BLAS. In one environment it
# would move NumPy and scikit-learn from OpenBLAS to MKL.
name: rff-torch
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - numpy
  - pytorch-cpu
