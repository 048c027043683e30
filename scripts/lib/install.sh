# shellcheck shell=bash
# What every script starts with: the repository as its folder, and ways to install what is missing.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# What no system package provides goes here. tests/suite/support looks in the same place.
export CLWEAVE_TOOLS=${CLWEAVE_TOOLS:-$HOME/.cache/clweave-tools}
# shellcheck disable=SC2034
intel_driver=$CLWEAVE_TOOLS/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd
# Those whose frames the shim reads.
# shellcheck disable=SC2034
python_versions=(3.9 3.10 3.11 3.12 3.13 3.14 3.14t)

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

need_rust() {
    local needed found
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    local cure="Install rustup (a package on Debian 13 and Ubuntu 24.04), run 'rustup default stable', and try again."
    found=$(rustc --version 2>/dev/null | cut -d' ' -f2) ||
        die "clweave needs Rust $needed or later, and none is on PATH. $cure"
    printf '%s\n' "$needed" "$found" | sort --version-sort --check=quiet ||
        die "clweave needs Rust $needed or later, and this is $found. $cure"
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
    have apt-get || die "this script is for Debian and Ubuntu. Install the equivalents of: $*"
    local package missing=() as_root=()
    for package; do
        dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
            grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        have sudo || die "there is no sudo. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_install FOLDER PACKAGE...: makes FOLDER under the tools hold these packages of conda-forge.
conda_install() {
    local folder=$CLWEAVE_TOOLS/$1
    shift
    say "Installing from conda-forge into $folder: $*"
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
}

# The oldest glibc that clweave runs on, with a libgcc_s that runs on it.
old_glibc() {
    [[ -d $CLWEAVE_TOOLS/glibc-2.17 ]] && return
    if have micromamba; then
        conda_install glibc-2.17 "sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.17" libgcc
    else
        say "glibc 2.17 is not installed: it comes from conda-forge, by micromamba."
    fi
}
