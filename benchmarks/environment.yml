# scikit-learn, NumPy, JAX, LightGBM and ONNX Runtime. The other files here have PyTorch and CatBoost.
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
