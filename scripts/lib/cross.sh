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
# target that rustup has installed is used as it is. conda-forge keeps up with Rust's releases
# only for msvc, so any other is compiled from its sources, once.
use_target() {
    local target=$1 depth=$2
    [[ -d $(rustc --print target-libdir --target "$target") ]] && return
    local sysroot
    sysroot=$CLWEAVE_TOOLS/std-$(rust_release)-$target-$depth
    if [[ ! -d $sysroot/lib/rustlib/$target ]]; then
        have micromamba ||
            die "Rust's standard library for $target is missing. Run 'rustup target add $target'."
        case $target in
        *-msvc) conda_install "${sysroot##*/}" "rust-std-$target=$(rust_release)" ;;
        *) compile_standard_library "$target" "$depth" "$sysroot" ;;
        esac
    fi
    export "$(target_variable "$target" RUSTFLAGS)=--sysroot=$sysroot"
}

compile_standard_library() (
    local target=$1 depth=$2 sysroot=$3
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
    local profile=release
    [[ $depth == build ]] || profile=dev
    cargo "$depth" --quiet --profile $profile --target "$target" --target-dir target \
        -Zbuild-std=std,test

    local libraries=sysroot/lib/rustlib/$target/lib
    mkdir -p "$libraries"
    find "target/$target"/*/deps -name 'lib*.r*' ! -name 'libempty-*' \
        -exec mv -t "$libraries" {} +
    local compile=(rustc --sysroot sysroot --target "$target" -O --out-dir "$libraries")
    if [[ $depth == build ]]; then
        # The shim aborts on a panic, and cargo compiled this crate to unwind.
        rm -f "$libraries"/libpanic_abort-*
        "${compile[@]}" --crate-name panic_abort --crate-type rlib --edition 2024 -Cpanic=abort \
            --cap-lints allow "$sources/panic_abort/src/lib.rs"
    fi
    if [[ $target == *-windows-gnu ]]; then
        "${compile[@]}" --emit=obj "$sources/rtstartup/rsbegin.rs"
        "${compile[@]}" --emit=obj "$sources/rtstartup/rsend.rs"
    fi
    mv sysroot "$sysroot"
)
