name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # Its glibc gives the tag manylinux_2_35.
    container: debian:12
    timeout-minutes: 300
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates dpkg-dev file g++ git python3-dev python3-venv
      - uses: actions/checkout@v4
      - uses: ./.github/actions/cuda
      - run: ./run.sh package
      - name: Refuse a build without the GPU back end
        run: grep -x PENUMBRA_CUDA:BOOL=ON build-package/CMakeCache.txt
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          if-no-files-found: error
          path: |
            build-package/*.whl
            build-package/*.tar.gz
            build-package/*.deb

  oldest-system:
    needs: build
    runs-on: ubuntu-24.04
    container: ubuntu:22.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: apt-get update && apt-get install -y --no-install-recommends python3-venv ./penumbra_*.deb
      - run: penumbra render /usr/share/penumbra/scenes/knot/mesh.obj -o knot.png
      - run: python3 -m venv venv && venv/bin/pip install numpy ./*.whl
      - run: venv/bin/python /usr/share/penumbra/examples/python/learn_texture.py texture.png --size 64
