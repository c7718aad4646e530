# PyTorch on OpenBLAS and SLEEF, which on AMD is often quicker than the MKL build.
name: rff-torch-generic
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - libblas=*=*openblas
  - numpy
  - pytorch=*=cpu_generic*
