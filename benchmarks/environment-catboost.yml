# CatBoost stands apart, as this build for CPUs needs an older Python and NumPy than the rest.
name: rff-catboost
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.10
  - catboost=1.2.7=py310*
  - numpy<2
  - pandas
