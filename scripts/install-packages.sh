#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for the given jobs.
# Usage: install-packages.sh JOB...
set -euo pipefail

packages_for() {
  case $1 in
    build)
      echo ca-certificates cmake g++ make ninja-build pkg-config
      echo libhwy-dev
      echo libcli11-dev libfmt-dev libmd-dev libxxhash-dev nlohmann-json3-dev rapidjson-dev
      echo libjpeg-dev liblcms2-dev libopenexr-dev libpng-dev libstb-dev libtiff-dev
      ;;
    test) echo git libgmock-dev libgtest-dev libvulkan-dev mesa-vulkan-drivers python3 ;;
    web) echo binutils ca-certificates cmake libhwy-dev make ninja-build python3 rapidjson-dev ;;
    web-test) echo chromium git libvulkan1 ;;
    package) echo dpkg-dev file ;;
    portable) echo ca-certificates cmake debian-archive-keyring dpkg-dev make nasm ninja-build pkg-config python3 ;;
    lint) echo clang clang-format clang-tidy shellcheck ;;
    fuzz) echo clang libclang-rt-dev ;;
    training) echo python3-numpy python3-openimageio ;;
    renders) echo blender ;;
    *)
      echo "install-packages.sh: '$1' is not one of: build test web web-test package portable lint fuzz training renders" >&2
      exit 2
      ;;
  esac
}

# sudo may ask for a password only where somebody is there to type it.
can_sudo() {
  command -v sudo >/dev/null && { sudo --non-interactive true 2>/dev/null || { [[ -t 0 ]] && sudo --validate; }; }
}

wanted=$(for job; do packages_for "$job"; done)

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
  printf '%s\n' "This is not Debian or Ubuntu, so nothing is installed for you. The build needs the equivalents of:" \
    "$wanted" >&2
  exit 0
fi

missing=()
for package in $wanted; do
  [[ $(dpkg-query --show --showformat=' ${db:Status-Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0
echo "Installing missing packages: ${missing[*]}"

as_root=(env DEBIAN_FRONTEND=noninteractive)
if (($(id -u) != 0)); then
  if ! can_sudo; then
    printf '%s\n' "That needs root rights. Have an administrator run" "  apt-get install ${missing[*]}" \
      "or, if you have these from elsewhere, use 'make SETUP=OFF'." >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi

# One dead third-party source fails the update, but need not keep these packages from installing.
"${as_root[@]}" apt-get update --quiet || true
"${as_root[@]}" apt-get install --quiet --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
