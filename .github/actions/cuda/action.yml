name: CUDA
description: Installs NVIDIA's compiler and runtime, from NVIDIA's own Python packages, and sets CUDA_HOME.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv /opt/cuda-packages
        /opt/cuda-packages/bin/pip install 'cuda-toolkit[nvcc,nvvm,crt,cudart,cccl,curand]==13.0.2'
        home=$(echo /opt/cuda-packages/lib/python3*/site-packages/nvidia/cu13)
        ln -s lib "$home/lib64"
        echo "CUDA_HOME=$home" >>"$GITHUB_ENV"
