# shellcheck shell=bash
# Other targets, and Rust's standard library for them. Source install.sh first.

rust_release() {
    rustc --version | cut -d' ' -f2
}

# The name of one of cargo's variables for a target: target_variable TARGET RUNNER.
target_variable() {
    local name="CARGO_TARGET_${1//-/_}_$2"
    echo "${name^^}"
}

# use_target TARGET: lets cargo build for TARGET in this shell. A target that rustup has installed
# is used as it is. conda-forge keeps up with Rust's releases only for msvc, so any other is
# compiled from its sources, once.
use_target() {
    local target=$1
    [[ -d $(rustc --print target-libdir --target "$target") ]] && return
    local sysroot
    sysroot=$CLWEAVE_TOOLS/std-$(rust_release)-$target
    if [[ ! -d $sysroot/lib/rustlib/$target ]]; then
        have micromamba ||
            die "Rust's standard library for $target is missing. Run 'rustup target add $target'."
        case $target in
        *-msvc) conda_install "${sysroot##*/}" "rust-std-$target=$(rust_release)" ;;
        *) compile_standard_library "$target" "$sysroot" ;;
        esac
    fi
    export "$(target_variable "$target" RUSTFLAGS)=--sysroot=$sysroot"
}

# cross_check check|clippy TARGET [ARGUMENT...]: a check needs no C compiler for the target, so
# overrides keep the build scripts of zstd and Detours from running.
cross_check() {
    use_target "$2"
    cargo "$1" --quiet --locked --workspace --target "$2" \
        --config "target.$2.zstd.skipped='yes'" --config "target.$2.detours.skipped='yes'" "${@:3}"
}

compile_standard_library() (
    local target=$1 sysroot=$2
    local package
    package=rust-src-$(rust_release)
    local sources=$CLWEAVE_TOOLS/$package/lib/rustlib/src/rust/library
    [[ -d $sources ]] || conda_install "$package" "rust-src=$(rust_release)" ||
        die "conda-forge has no sources of this Rust. Run 'rustup target add $target'."

    say "Compiling Rust's standard library for $target into $sysroot"
    work=$(mktemp -d "$sysroot.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    cargo init --quiet --lib --vcs none --name empty
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources
    cargo build --quiet --release --target "$target" --target-dir target -Zbuild-std=std,test

    local libraries=sysroot/lib/rustlib/$target/lib
    mkdir -p "$libraries"
    find "target/$target"/*/deps -name 'lib*.r*' ! -name 'libempty-*' \
        -exec mv -t "$libraries" {} +
    local compile=(rustc --sysroot sysroot --target "$target" -O --out-dir "$libraries")
    # The shim aborts on a panic, and cargo compiled this crate to unwind.
    rm -f "$libraries"/libpanic_abort-*
    "${compile[@]}" --crate-name panic_abort --crate-type rlib --edition 2024 -Cpanic=abort \
        --cap-lints allow "$sources/panic_abort/src/lib.rs"
    if [[ $target == *-windows-gnu ]]; then
        "${compile[@]}" --emit=obj "$sources/rtstartup/rsbegin.rs"
        "${compile[@]}" --emit=obj "$sources/rtstartup/rsend.rs"
    fi
    mv sysroot "$sysroot"
)
