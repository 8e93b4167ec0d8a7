# shellcheck shell=bash
# Finds or gets the tools and libraries that the build needs. Sourced by run.sh and .ci/run, which set `root`.

# Without root, Debian's packages are unpacked here instead of being installed.
unpacked=${root:?}/.deps
export PATH=$unpacked/bin:$PATH
if ((EUID == 0)); then
  package_folder="the system" source_folder=/usr/local/src
else
  package_folder=$unpacked source_folder=$unpacked/src
fi

# A header of each library, and its Debian package. CMake fetches what is still missing, but for Embree, which is
# optional and used only by the benchmark.
libraries=(
  CLI/CLI.hpp:libcli11-dev
  catch2:catch2
  eigen3/Eigen/Core:libeigen3-dev
  fmt/format.h:libfmt-dev
  jpeglib.h:libjpeg-dev
  libdeflate.h:libdeflate-dev
  nlohmann/json.hpp:nlohmann-json3-dev
  png.h:libpng-dev
  pugixml.hpp:libpugixml-dev
  rapidjson/encodedstream.h:rapidjson-dev
  stb/stb_image.h:libstb-dev
  tiffio.h:libtiff-dev
  tiny_gltf.h:libtinygltf-dev
  tinyexr.h:libtinyexr-dev
  utf8proc.h:libutf8proc-dev
  webp/demux.h:libwebp-dev
  zlib.h:zlib1g-dev
)

# The build compiles these from Debian's source packages. It has no static archive of the first two, and its archive of
# minizip, which comes with zlib, is too old.
source_packages=(lcms2 meshoptimizer zlib)

have() { command -v "$1" >/dev/null; }
note() { echo "run.sh: $*" >&2; }
fail() {
  note "error: $*"
  exit 1
}

have_header() {
  local folder
  for folder in {,"$unpacked"}/usr/include{,/"$(uname -m)"-linux-gnu} /usr/local/include; do
    [[ -e $folder/$1 ]] && return
  done
  return 1
}

# Without Python there is no package to build.
have_python_headers() {
  have python3 || return 0
  local folder
  folder=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
  [[ -e $folder/Python.h || -e $unpacked$folder/Python.h ]]
}

have_recent_cmake() {
  have cmake && printf '3.25\n%s\n' "$(cmake --version | awk '{ print $3; exit }')" | sort --version-sort --check=quiet
}

# usage: known_packages APT_OPTION... -- PACKAGE...   Prints those that this distribution has.
known_packages() {
  local options=()
  while [[ $1 != -- ]]; do options+=("$1") && shift; done
  apt-cache "${options[@]}" policy "${@:2}" |
    awk '/^[^ ]/ { name = $1; sub(/:.*/, "", name) } $1 == "Candidate:" && $2 != "(none)" { print name }'
}

# Downloads packages, with those that they need and the system lacks, and unpacks them. It needs no root.
unpack_packages() {
  local apt=$unpacked/apt packages archive tool
  local options=(-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=true)
  mkdir -p "$apt"/{lists,archives}/partial "$unpacked/bin"
  apt-get "${options[@]}" -qq update || return
  mapfile -t packages < <(LC_ALL=C known_packages "${options[@]}" -- "$@")
  ((${#packages[@]} > 0)) || return
  apt-get "${options[@]}" -qq install --download-only --reinstall --no-install-recommends "${packages[@]}" || return
  for archive in "$apt"/archives/*.deb; do dpkg -x "$archive" "$unpacked" || return; done
  rm -rf "$apt"
  # Only these programs are to see the unpacked shared libraries.
  for tool in cmake ctest cpack ninja; do
    [[ -x $unpacked/usr/bin/$tool ]] || continue
    cat >"$unpacked/bin/$tool" <<'END'
#!/bin/sh
usr=$(dirname "$0")/../usr
LD_LIBRARY_PATH=$usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$usr/bin/${0##*/}" "$@"
END
    chmod +x "$unpacked/bin/$tool"
  done
}

# usage: get_packages PACKAGE...   Installs them as root, and otherwise unpacks them.
get_packages() {
  have apt-get || return
  if ((EUID != 0)); then
    unpack_packages "$@"
    return
  fi
  local packages
  apt-get -qq update || note "the package lists could not be renewed"
  mapfile -t packages < <(LC_ALL=C known_packages -- "$@")
  ((${#packages[@]} > 0)) &&
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}" >/dev/null
}

# usage: get_sources PACKAGE...   Unpacks source packages, with the distribution's patches, from the repositories that
# the system takes its binary ones from. The system's own package lists stay as they are.
get_sources() (
  local work list package
  have apt-get && have dpkg-source && work=$(mktemp -d) || return
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work"/{lists/partial,parts} "$source_folder" && cd "$work" || return
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ -f $list ]] && sed -E '/^deb-src/d; s/^deb\s/deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"parts/${list##*/}"
  done
  local options=(-qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "Dir::Etc::SourceParts=$work/parts"
    -o Dir::Etc::SourceList=/dev/null -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
  # Other vendors' repositories may have no sources.
  apt-get "${options[@]}" update 2>/dev/null
  for package in "$@"; do
    apt-get "${options[@]}" source --download-only "$package" >/dev/null &&
      dpkg-source --extract "$package"_*.dsc "$package" &>/dev/null && mv "$package" "$source_folder/" || return
  done
)

# usage: announce LINE...   Says what is about to be installed, and where. With PENUMBRA_INSTALL=OFF it stops there.
announce() {
  note "about to install:"
  printf '  %s\n' "$@" >&2
  [[ ${PENUMBRA_INSTALL:-} != OFF ]] || fail "PENUMBRA_INSTALL is OFF, so nothing was installed"
}

install_dependencies() {
  local packages=() sources=() plan=() library
  if ! have "${CXX:-c++}"; then
    ((EUID == 0)) || fail "there is no C++ compiler; install g++ 12 or later"
    packages+=(g++)
  fi
  have cmake || packages+=(cmake cmake-data)
  have ninja || have make || packages+=(ninja-build)
  for library in "${libraries[@]}"; do
    have_header "${library%:*}" || packages+=("${library#*:}")
  done
  have_python_headers || packages+=(libpython3-dev)
  for library in "${source_packages[@]}"; do
    [[ -d $unpacked/src/$library || -d /usr/local/src/$library || -d $root/build/_deps/$library-src ]] ||
      sources+=("$library")
  done
  if ((EUID == 0 && ${#sources[@]} > 0)) && ! have dpkg-source; then packages+=(dpkg-dev); fi
  # What the distribution lacks is asked for only until a build has been configured.
  if [[ -f $root/build/.options ]] && grep -qsx "${packages[*]}" "$unpacked/missing"; then packages=(); fi

  if ((${#packages[@]} > 0)); then plan+=("With apt, into $package_folder: ${packages[*]}"); fi
  if ((${#sources[@]} > 0)); then plan+=("Source packages, into $source_folder: ${sources[*]}"); fi
  if ((${#plan[@]} > 0)); then plan+=("With git, into the build folder: any library that apt cannot supply"); fi
  have_recent_cmake || plan+=("With pip, into $unpacked/python, unless apt supplies CMake 3.25: cmake ninja")
  if ((${#plan[@]} > 0)); then announce "${plan[@]}"; fi

  if ((${#packages[@]} > 0)); then
    get_packages "${packages[@]}" || note "could not get ${packages[*]} as packages; CMake will look for the libraries"
    mkdir -p "$unpacked"
    echo "${packages[*]}" >"$unpacked/missing"
  fi
  have "${CXX:-c++}" || fail "there is no C++ compiler; install g++ 12 or later"
  if ((${#sources[@]} > 0)); then
    get_sources "${sources[@]}" || note "could not get the sources of ${sources[*]} as packages; CMake will fetch them"
  fi

  if ! have_recent_cmake || ! { have ninja || have make; }; then
    python3 -m pip install --quiet --upgrade --target "$unpacked/python" 'cmake>=3.25' ninja ||
      fail "could not get CMake; install version 3.25 or later, and Ninja or Make"
    mkdir -p "$unpacked/bin"
    ln -sf ../python/cmake/data/bin/{cmake,ctest,cpack} ../python/bin/ninja "$unpacked/bin/"
    hash -r
  fi
}

# usage: find_nvcc FOLDER   Prints the path of a CUDA compiler that works here. FOLDER remembers one that did.
find_nvcc() {
  [[ ${PENUMBRA_CUDA:-} != OFF ]] || return
  local nvcc
  for nvcc in "${CUDACXX:-}" "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc" /opt/cuda/bin/nvcc; do
    [[ -x $nvcc ]] || continue
    if grep -qsF "CUDA_COMPILER=$nvcc " "$1/.options" ||
      "$nvcc" -std=c++20 -x cu -c /dev/null -o "$1/nvcc-check.o" >"$1/nvcc-check.log" 2>&1; then
      echo "$nvcc"
      return
    fi
    note "$nvcc cannot compile C++20 here; see $1/nvcc-check.log"
  done
  [[ -f $1/.options ]] || note "no usable CUDA toolkit was found; building for the CPU alone"
  return 1
}

# usage: gpu_architectures NVCC   Prints this machine's GPU generations as CMake lists them, or 90 if it has none.
gpu_architectures() {
  local known generation list=()
  known=$("$1" --list-gpu-code)
  for generation in $(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -u); do
    if grep -qxF "sm_$generation" <<<"$known"; then list+=("$generation"); fi
  done
  (IFS=';' && echo "${list[*]:-90}")
}

# usage: find_python GROUP MODULE...   Prints a Python that has the modules: the system's, or else one of our own, which
# gets that group of pyproject.toml.
find_python() {
  local own=$unpacked/venv/bin/python python
  local probe='import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))'
  for python in python3 "$own"; do
    if have "$python" && "$python" -c "$probe" "${@:2}"; then echo "$python" && return; fi
  done
  local packages=() plan=()
  if ! python3 -c 'import ensurepip' 2>/dev/null; then
    packages=(python3 python3-venv python3-dev)
    plan=("With apt, into $package_folder: ${packages[*]}")
  fi
  announce "${plan[@]}" "With pip, into $unpacked/venv: the group '$1' of pyproject.toml, for ${*:2}"
  {
    if ((${#packages[@]} > 0)); then get_packages "${packages[@]}"; fi
    python3 -m venv "$unpacked/venv" &&
      "$own" -m pip install --quiet 'pip>=25.1' &&
      "$own" -m pip install --quiet --no-compile --group "$root/pyproject.toml:$1"
  } >&2 || fail "could not get ${*:2}; install them for Python 3.10 or later"
  echo "$own"
}

# usage: require_notices FOLDER   Fails if that build lacks the licence notice of a library that it links.
require_notices() {
  local missing
  missing=$(sed -n 's/^PENUMBRA_MISSING_NOTICES:INTERNAL=//p' "$1/CMakeCache.txt")
  [[ -z $missing ]] || fail "no licence files were found for $missing; see cmake/notices.cmake"
}
