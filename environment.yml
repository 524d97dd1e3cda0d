# Everything that ./dev needs to build, test, lint and benchmark dagcut.
name: dagcut
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=16
  - meson=1.12
  - cmake=4.4
  - ninja
  - pkg-config
  - ccache
  - patchelf>=0.19
  # Libraries
  - libboost-devel=1.91
  - fmt=12
  - cli11=2.7
  - simdjson=4.6
  - tomlplusplus=3.3
  - xxhash=0.8
  - libonnx=1.22
  - libprotobuf
  - onednn=3.13=omp_*
  - onnxruntime-cpp >=1.24 *_cpu  # Its headers, for the provider.
  # Tests. The onnx package holds Python at 3.11.
  - catch2=3.16
  - python=3.11
  - onnx=1.22
  - onnxruntime >=1.26 *_cpu
  - numpy
  - pytest>=9
  - huggingface_hub>=1.32  # Fetches MiniLM.
  - sympy>=1.14  # For onnxruntime.quantization.
  - matplotlib-base>=3.11  # Draws the plot of the benchmarks.
  # Checks
  - clang-tools=22
  - clang-22
  - ruff>=0.16
  - mypy>=2.3
  # conda-forge's nanobind is a major version behind.
  - pip
  - pip:
      - nanobind>=3.1
