# The peers of the benchmarks, but for PyTorch: see environment-torch.yml.
name: rff-peers
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - libblas=*=*openblas
  - scikit-learn
  - jax
  - jaxlib=*=cpu*
  - lightgbm
  - onnx
  - onnxruntime=*=*cpu
