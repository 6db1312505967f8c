#!/usr/bin/env bash
# Makes the folder of a local Home Assistant add-on. The Supervisor builds from that folder alone,
# so it gets the container's sources, and its Dockerfile with one more stage.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
sources=(pyproject.toml README.md LICENSE docs/troubleshooting.md edge models tools/gaitwatch_lab
    systemd/container/entry.sh)

die() {
    echo "make-addon.sh: $*" >&2
    exit 1
}

[[ $# == 1 && $1 != -* ]] || die "say where: make-addon.sh DIR"
out=$1
[[ ! -e $out || -d $out && -z $(ls -A "$out") ]] || die "$out: give a new or empty folder"

mkdir -p "$out"
tar -C "$here/../.." --exclude __pycache__ -cf - "${sources[@]}" | tar -C "$out" -xf -
# Home Assistant's Samba share cannot take a link.
cp --remove-destination "$out/docs/troubleshooting.md" "$out/edge/gaitwatch/service/web"
tar -C "$here/addon" --exclude __pycache__ -cf - . | tar -C "$out" -xf -
cat "$here/Dockerfile" "$here/addon/Dockerfile" >"$out/Dockerfile"
echo "Copy $out to Home Assistant's /addons, and install it from the store's local add-ons."
