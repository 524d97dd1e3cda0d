# What tests, checks and measures dagcut.torch. It is apart from the main environment, as PyTorch
# would bring an older fmt and another OpenMP into the build, and ./dev demo has no use for it.
name: dagcut-torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11  # As in the main environment, which builds the extension.
  - pytorch-cpu>=2.13
  - onnx=1.22
  - numpy
  - pytest>=9
