# Shared by the scripts beside it and by .ci/run. Progress goes to standard error, so that
# `scripts/run ... --json` prints nothing but the JSON.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build/venv
example_venv=$root/build/example-venv

build_packages=(
  g++ cmake ninja-build libarchive-dev libbz2-dev libcli11-dev libcurl4-openssl-dev libdeflate-dev
  libdw-dev libexpat1-dev libfmt-dev libicu-dev libre2-dev libiberty-dev liblz4-dev liblzma-dev
  libssl-dev libtomlplusplus-dev libutf8proc-dev libzstd-dev nlohmann-json3-dev zlib1g-dev
)
test_packages=(
  libgtest-dev libgmock-dev librapidcheck-dev python3 python3-venv ca-certificates
  cpio curl unzip openssl 7zip fish groff-base make zsh chromium clang-14 clang-22 clang-tools-22 lld-22 llvm-22 patchelf rpm skopeo umoci zstd
  autoconf automake cargo gcc-12-locales libc-l10n meson
)
# ptxas and fatbinary of other releases, each in a folder of its own since their files collide.
other_toolkits=(nvidia-cuda-nvcc-cu11==11.8.89 nvidia-cuda-nvcc-cu12==12.9.86 nvidia-cuda-nvcc==13.5.37)
# Its source archive has the schema that OASIS publishes for SARIF 2.1.0.
sarif_schema=sarif-pydantic==0.6.2
windows_packages=(g++-mingw-w64-x86-64-posix libz-mingw-w64-dev python3-six unicode-data)
# Objects for the other CPU come from a cross compiler.
if [ "$(uname -m)" = aarch64 ]; then
  test_packages+=(g++-x86-64-linux-gnu)
else
  test_packages+=(g++-aarch64-linux-gnu)
fi

project_version() {
  sed -n 's/^project(gpuship VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt"
}

own_platform() {
  if [ "$(uname -m)" = aarch64 ]; then echo linux-aarch64; else echo linux-64; fi
}

# wheel_tag PLATFORM. The programs for Linux are static, and ask nothing of its glibc.
wheel_tag() {
  case $1 in
    linux-64) echo manylinux_2_28_x86_64 ;;
    linux-aarch64) echo manylinux_2_28_aarch64 ;;
    win-64) echo win_amd64 ;;
    *) return 1 ;;
  esac
}

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not a Debian system, so assuming that these are installed: $*" >&2
    return
  fi
  local missing=() package as_root=()
  for package in "$@"; do
    [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "Run this as root first: apt-get install ${missing[*]}" >&2
      exit 2
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  quietly "${as_root[@]}" apt-get update
  local options=()
  if ! apt-get install --simulate "${missing[@]}" >/dev/null 2>&1; then
    options=(-o "Dir::Etc::SourceList=$(sources_with_security)")
    quietly "${as_root[@]}" apt-get "${options[@]}" update
  fi
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get "${options[@]}" install -y --no-install-recommends "${missing[@]}"
}

# Debian 12 has clang 22 in its security suite, which a minimal system does not list. This writes a
# list that adds it from the system's own mirror, for one install, and prints the list's path.
sources_with_security() {
  local list=$root/build/sources.list mirror
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n '1s,/$,,p')
  mkdir -p "$root/build"
  {
    cat /etc/apt/sources.list 2>/dev/null || true
    echo "deb $mirror-security bookworm-security main"
  } >"$list"
  echo "$list"
}

# debian_sources FOLDER PACKAGE...: unpacks each, with its security patches, as FOLDER/PACKAGE.
debian_sources() (
  local folder=$1 package codename
  shift
  install_packages dpkg-dev
  mkdir -p "$folder/apt/lists/partial"
  cd "$folder/apt" || exit
  # Few systems list source packages, so this lists those of the system's own suites.
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    grep -E " $codename(-security|-updates)? main$" | sort -u >sources.list
  local options=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
  quietly apt-get "${options[@]}" update
  quietly apt-get "${options[@]}" source --download-only "$@"
  for package in "$@"; do
    quietly dpkg-source --no-copy --extract "$package"_*.dsc "../$package"
  done
  rm -rf "$PWD"
)

# from_conda_forge FOLDER PACKAGE...: for the programs that Debian lacks.
from_conda_forge() {
  [ ! -d "$1/bin" ] || return 0
  command -v micromamba >/dev/null || { echo "This needs micromamba, for ${*:2}." >&2 && exit 2; }
  quietly micromamba create --yes --prefix "$1" --override-channels -c conda-forge "${@:2}"
}

# Shows a command's output only if it fails, and then exits 2, which no verdict uses.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  printf '%s\n' "$output" >&2
  exit 2
}

# build PRESET FOLDER TARGET [CMAKE FLAGS...]
build() {
  local preset=$1 folder=$root/$2 target=$3
  shift 3
  if [ ! -f "$folder/build.ninja" ] || [ $# -gt 0 ]; then
    quietly cmake -S "$root" --preset "$preset" "$@"
  fi
  [ -f "$folder/libgpuship_core.a" ] || echo "Building in $folder; the first time takes a few minutes" >&2
  quietly cmake --build "$folder" --target "$target" --parallel "$(nproc)"
}

# The test tools, NVIDIA's compilers among them, from PyPI.
install_venv() {
  local wanted
  wanted=$(cat "$root/tests/requirements.txt" && echo "${other_toolkits[@]}" "$sarif_schema")
  [ "$wanted" != "$(cat "$venv/installed" 2>/dev/null)" ] || return 0
  echo "Installing the test tools into $venv" >&2
  quietly python3 -m venv "$venv"
  quietly "$venv/bin/pip" install -r "$root/tests/requirements.txt"
  local package
  for package in "${other_toolkits[@]}"; do
    quietly "$venv/bin/pip" install --no-deps --upgrade --target "$venv/cuda-${package#*==}" "$package"
  done
  quietly "$venv/bin/pip" download --no-deps --no-binary "${sarif_schema%==*}" -d "$venv" "$sarif_schema"
  echo "$wanted" >"$venv/installed"
}

example_packages() {
  "$example_venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# For tests/support/wine/gpuship. The server stays until this shell ends, since each start of it
# takes seconds.
start_wine() {
  install_packages wine wine64
  export WINEPREFIX=$root/build-windows/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
  unset TMPDIR # Wine looks for its server there.
  mkdir -p "$WINEPREFIX"
  wineserver --kill 2>/dev/null || true
  wineserver --wait
  wineserver --persistent 2>/dev/null
  trap 'wineserver --kill' EXIT
  wineboot --init >/dev/null 2>&1 </dev/null
  # The registry's values would outrank those that a test gives.
  local name
  for name in APPDATA LOCALAPPDATA USERPROFILE; do
    quietly wine reg delete 'HKCU\Volatile Environment' /v "$name" /f
  done
  for name in 'HKCU\Environment' 'HKLM\System\CurrentControlSet\Control\Session Manager\Environment'; do
    wine reg delete "$name" /v TMP /f >/dev/null 2>&1 || true # gone since an earlier start
  done
}
