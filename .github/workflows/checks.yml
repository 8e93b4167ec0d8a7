name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: GCC and CUDA
            command: .ci/run
            cuda: cuda
          - name: Clang
            command: CC=clang-22 CXX=clang++-22 PENUMBRA_CUDA=OFF PENUMBRA_CMAKE_OPTIONS=-DPENUMBRA_WERROR=ON ./run.sh test
            # torch.compile, which a test calls, uses $CXX with OpenMP.
            packages: clang-22 libomp-22-dev
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates g++ git procps python3-dev python3-venv ${{ matrix.packages }}
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: matrix.cuda
        uses: ./.github/actions/cuda
      - run: ${{ matrix.command }}
      - if: matrix.cuda
        uses: actions/upload-artifact@v4
        with:
          name: manual
          path: build/manual
