#!/usr/bin/env bash
# Gets what is missing, builds Penumbra in build/, and runs it.
#
#   ./run.sh            photographs a bundled scene and makes a textured model from the photos alone
#   ./run.sh test       runs every test
#   ./run.sh wheel      makes a Python wheel for this machine's GPU in build/
#   ./run.sh package    makes the wheel and the TGZ and DEB packages, for every GPU, in build-package/
#   ./run.sh ARGS       runs build/penumbra ARGS
#
# PENUMBRA_CUDA=OFF builds for the CPU alone, PENUMBRA_JOBS limits the compilers that run at once, and
# PENUMBRA_CMAKE_OPTIONS is passed to CMake. The set-up says what it will install before it does, and with
# PENUMBRA_INSTALL=OFF it stops there. All that it prints goes to standard error.
set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")" && pwd)
# shellcheck source=cmake/setup.sh
source "$root/cmake/setup.sh"

# One compiler a core, as far as memory allows 1.5 GiB for each.
job_count() {
  awk -v cores="$(env -u OMP_NUM_THREADS nproc)" \
    '/^MemAvailable/ { n = int($2 / 1572864); print (n < 1 ? 1 : n < cores ? n : cores) }' /proc/meminfo
}

# usage: configure FOLDER OPTION...   Starts afresh whenever the options, or the checkout's place, change.
configure() {
  local folder=$1
  shift
  local options=(-S "$root" -B "$folder" --no-warn-unused-cli -DPENUMBRA_WERROR=OFF "$@")
  if [[ -d $unpacked/usr ]]; then options+=("-DCMAKE_PREFIX_PATH=$unpacked/usr"); fi
  if have ninja; then options+=(-G Ninja); fi
  export CCACHE_SLOPPINESS=pch_defines,time_macros
  if have ccache; then options+=(-DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER=ccache); fi
  local extra
  read -ra extra <<<"${PENUMBRA_CMAKE_OPTIONS:-}"
  options+=("${extra[@]}")
  if [[ -f $folder/CMakeCache.txt && $(cat "$folder/.options" 2>/dev/null) == "${options[*]}" ]]; then return; fi
  rm -f "$folder/.options"
  if ! cmake --fresh "${options[@]}" >"$folder/configure.log" 2>&1; then
    cat "$folder/configure.log"
    fail "CMake could not configure the build; docs/install.md lists what it needs"
  fi
  echo "${options[*]}" >"$folder/.options"
}

# usage: build FOLDER native|portable TARGET...
build() {
  local folder=$1 machines=$2
  shift 2
  mkdir -p "$folder"
  (
    # Several runs may start at once, as the shards of one job do.
    if have flock; then flock 9; fi
    install_dependencies
    local options=(-DPENUMBRA_CUDA=OFF) nvcc
    if nvcc=$(find_nvcc "$folder"); then
      options=(-DPENUMBRA_CUDA=ON "-DCMAKE_CUDA_COMPILER=$nvcc")
      if [[ $machines == native ]]; then options+=("-DCMAKE_CUDA_ARCHITECTURES=$(gpu_architectures "$nvcc")"); fi
    fi
    if [[ $machines == portable ]]; then options+=(-DPENUMBRA_TESTS=OFF); fi
    configure "$folder" "${options[@]}"
    if [[ $machines == portable ]]; then require_notices "$folder"; fi
    cmake --build "$folder" --parallel "${PENUMBRA_JOBS:-$(job_count)}" --target "$@" |
      sed -u -E '/^ninja: no work|Re-checking globbed|Built target/d'
  ) >&2 9>"$folder/.lock"
}

# usage: make_wheel FOLDER   From the objects that are already there. auditwheel checks it, and gives it its manylinux tag.
make_wheel() {
  local python tests
  python=$(find_python wheel scikit_build_core auditwheel)
  tests=$(sed -n 's/^PENUMBRA_TESTS:BOOL=//p' "$1/CMakeCache.txt")
  rm -f "$1"/{,untagged/}*.whl
  "$python" -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$1/untagged" --config-settings "build-dir=$1" \
    --config-settings "cmake.define.PENUMBRA_TESTS=$tests" "$root" >&2
  cmake -U 'SKBUILD*' "$1" >/dev/null
  # pip puts patchelf beside its Python.
  PATH=$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))'):$PATH \
    "$python" -m auditwheel repair --only-plat --wheel-dir "$1" "$1"/untagged/*.whl >&2
  ls "$1"/*.whl
}

demonstrate() {
  local penumbra=$root/build/penumbra out=$root/build/demo
  "$penumbra" render "$root/scenes/bowl/mesh.obj" --camera "$root/scenes/bowl/scene.json" --outputs color \
    -o "$out/photos"
  # This folder holds the photos alone, so their cameras must be found.
  "$penumbra" reconstruct "$out/photos/color" -o "$out/model.glb" --preview "$out/preview"
  "$penumbra" render "$out/model.glb" --elevation 40 -o "$out/model.png"
  cat <<END

The photos:                        $out/photos/color
The model made from them:          $out/model.glb
A picture of it:                   $out/model.png
Outlines, turntables, animation:   $out/preview
END
}

if (($# == 0)); then
  build "$root/build" native penumbra penumbra-bench
  demonstrate
elif [[ $1 == test ]]; then
  build "$root/build" native all
  # Verbose, so that skipped tests are named.
  ctest --test-dir "$root/build" --verbose --no-tests=error "${@:2}"
  if (($# == 1)); then
    python=$(find_python test torch pytest numpy)
    cd "$root" && PYTHONPATH=$root/build/python "$python" -m pytest
  fi
elif [[ $1 == wheel ]]; then
  build "$root/build" native penumbra penumbra_python
  make_wheel "$root/build"
elif [[ $1 == package ]]; then
  build "$root/build-package" portable package
  ls "$root"/build-package/penumbra[-_]*.{tar.gz,deb}
  make_wheel "$root/build-package"
else
  build "$root/build" native penumbra penumbra-bench
  exec "$root/build/penumbra" "$@"
fi
