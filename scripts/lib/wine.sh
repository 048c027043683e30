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

use_wine() {
    # clang and lld write the PDB files of the tests.
    apt_install wine wine64 g++-mingw-w64-x86-64-win32 clang lld
    use_target $windows
    export WINEPREFIX=$CLWEAVE_TOOLS/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    [[ -e $WINEPREFIX/ready ]] || make_wine_prefix
}

# Until this shell exits. Otherwise each test would start Wine's services, and wait for them to
# let go of its output.
keep_wine_running() {
    wineserver --kill 2>/dev/null && wineserver --wait
    wineserver --persistent
    trap 'wineserver --kill' EXIT
    wine cmd /c exit &>/dev/null
}
