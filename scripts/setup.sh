#!/usr/bin/env bash
# Installs what ulpfuzz needs and this Debian or Ubuntu machine lacks. Arguments name further packages.
set -euo pipefail

fail() {
    echo "setup: $*" >&2
    exit 2
}

installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || fail "there is no sudo; run this as root: $*"
        sudo "$@"
    fi
}

# GMP and MPFR are built from source, which takes make and m4; glslang and libFuzzer take C++.
# The fuzz targets validate modules with spirv-val.
packages=(build-essential m4 spirv-tools libvulkan1 mesa-vulkan-drivers "$@")

command -v cargo >/dev/null || fail "cargo is not on PATH; install Rust first, from https://rustup.rs"

if command -v apt-get >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        installed "$package" || missing+=("$package")
    done
    if ((${#missing[@]})); then
        echo "setup: installing ${missing[*]}" >&2
        as_root apt-get update
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
    fi
else
    echo "setup: this is not Debian or Ubuntu, so install the equivalents of these yourself: ${packages[*]}" >&2
fi

cargo fuzz --version >/dev/null 2>&1 || cargo install --locked cargo-fuzz
