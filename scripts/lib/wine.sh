# shellcheck shell=bash
# Lets cargo build for Windows, and Wine run the result, in this shell.
# Source install.sh and cross.sh first.

windows=x86_64-pc-windows-gnu

make_wine_prefix() {
    say "Making a Wine prefix in $WINEPREFIX"
    wineboot --init 2>/dev/null
    local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    [[ -e $random ]] || x86_64-w64-mingw32-gcc -shared -o "$random" scripts/lib/process_prng.c
    # A program that crashes is to exit, not to wait for a click.
    wine reg add 'HKCU\Software\Wine\WineDbg' /v ShowCrashDialog /t REG_DWORD /d 0 /f >/dev/null
    wineserver --wait
    touch "$WINEPREFIX/ready"
}

# In Wine 8's WoW64 mode, a 32-bit process dies of the breakpoint with which it greets any debugger.
# So this turns that instruction into a `nop`.
skip_first_breakpoint() {
    local offset
    offset=$(x86_64-w64-mingw32-objdump --file-offsets --disassemble=_DbgBreakPoint@0 "$1" |
        sed -n 's/.*<_DbgBreakPoint@0> (File Offset: \(.*\)):/\1/p')
    [[ -z $offset ]] || printf '\x90' | dd of="$1" bs=1 seek=$((offset)) conv=notrunc status=none
}

# Wine's own 32-bit DLLs, with which the 64-bit Wine runs 32-bit programs. Installing their package
# would add an architecture to this machine, and a hundred other packages.
add_32_bit_dlls() (
    local package
    package=libwine:i386=$(dpkg-query --show --showformat='${Version}' wine64)
    say "Unpacking three DLLs from apt's $package into $WINEPREFIX"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    mkdir -p lists/partial
    local apt=(apt-get -qq -o APT::Architectures::=i386 -o "Dir::State::Lists=$work/lists"
        -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" download "$package"
    dpkg-deb --fsys-tarfile libwine_*.deb |
        tar --extract --wildcards '*/i386-windows/'{ntdll,kernel32,kernelbase}.dll
    skip_first_breakpoint usr/lib/*/wine/i386-windows/ntdll.dll
    mkdir -p "$WINEPREFIX/drive_c/windows/syswow64" "$WINEDLLPATH"
    cp usr/lib/*/wine/i386-windows/* "$WINEPREFIX/drive_c/windows/syswow64"
    mv usr/lib/*/wine/i386-windows "$WINEDLLPATH"
)

use_wine() {
    # clang and lld make the PDB files and the 32-bit programs of the tests.
    apt_install wine wine64 g++-mingw-w64-x86-64-win32 mingw-w64-i686-dev clang lld
    use_target $windows
    export WINEPREFIX=$CLWEAVE_TOOLS/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    [[ -e $WINEPREFIX/ready ]] || make_wine_prefix
    export WINEDLLPATH=$WINEPREFIX/dlls
    [[ -d $WINEDLLPATH/i386-windows ]] || add_32_bit_dlls
}

# Until this shell exits. Otherwise each test would start Wine's services, and wait for them to
# let go of its output.
keep_wine_running() {
    wineserver --kill 2>/dev/null && wineserver --wait
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    wine cmd /c exit &>/dev/null
}
