#!/bin/sh
# other_host.sh NAME KIND PROGRAM...: runs a program in namespaces, under another host name.
#   container  It has this kernel's clock and pids.
#   machine    It has pids, a boot id and an empty cache of its own, and has been up ten days longer.
set -e
case $2 in
container) exec unshare --user --map-root-user --uts sh "$0" "$1" named "$@" ;;
machine) exec unshare --user --map-root-user --uts --pid --fork --mount-proc \
    --time --monotonic 864000 --boottime 864000 sh "$0" "$1" booted "$@" ;;
booted)
    mount -t tmpfs none "$XDG_CACHE_HOME"
    cat /proc/sys/kernel/random/uuid >"$XDG_CACHE_HOME/boot_id" 2>/dev/null
    mount --bind "$XDG_CACHE_HOME/boot_id" /proc/sys/kernel/random/boot_id
    ;;
esac
hostname "$1"
shift 4
# A new shell, which knows only the new host, reaps the program.
exec sh -c '"$@"; exit' sh "$@"
