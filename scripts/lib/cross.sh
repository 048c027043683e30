# shellcheck shell=bash
# Rust's standard library for other targets. Source install.sh first.

rust_release() {
    rustc --version | cut -d' ' -f2
}

# The name of one of cargo's variables for a target: target_variable TARGET RUNNER.
target_variable() {
    local name="CARGO_TARGET_${1//-/_}_$2"
    echo "${name^^}"
}

# use_target TARGET build|check: lets cargo build, or only check, for TARGET in this shell. A
# target that rustup has installed is used as it is; another is compiled from its sources, once.
use_target() {
    local target=$1 depth=$2
    [[ -d $(rustc --print target-libdir --target "$target") ]] && return
    local sysroot
    sysroot=$CLWEAVE_TOOLS/std-$(rust_release)-$target-$depth
    [[ -d $sysroot ]] || compile_standard_library "$target" "$depth" "$sysroot"
    export "$(target_variable "$target" RUSTFLAGS)=--sysroot=$sysroot"
}

compile_standard_library() (
    local target=$1 depth=$2 sysroot=$3
    local cure="Run 'rustup target add $target' and try again."
    local package
    package=rust-src-$(rust_release)
    local sources=$CLWEAVE_TOOLS/$package/lib/rustlib/src/rust/library
    if [[ ! -d $sources ]]; then
        have micromamba || die "Rust's standard library for $target is missing. $cure"
        conda_install "$package" "rust-src=$(rust_release)" ||
            die "conda-forge has no sources for this release of Rust. $cure"
    fi

    say "Compiling Rust's standard library for $target into $sysroot"
    work=$(mktemp -d "$sysroot.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    cargo init --quiet --lib --vcs none --name empty
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources
    cargo "$depth" --quiet --release --target "$target" --target-dir target \
        -Zbuild-std=std,panic_abort,test

    local libraries=sysroot/lib/rustlib/$target/lib
    mkdir -p "$libraries"
    find "target/$target/release/deps" -name 'lib*.r*' ! -name 'libempty-*' \
        -exec mv -t "$libraries" {} +
    if [[ $target == *-windows-gnu ]]; then
        for object in rsbegin rsend; do
            rustc --sysroot sysroot --target "$target" -O --emit=obj \
                -o "$libraries/$object.o" "$sources/rtstartup/$object.rs"
        done
    fi
    mv sysroot "$sysroot"
)
