# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034  # the scripts that source this file use its variables
# What every script here starts with.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
prefix=$build/stage/usr/local
cache=${XDG_CACHE_HOME:-$HOME/.cache}/vgpu
fetched_toolkit=$cache/cuda
fetched_toolkit12=$cache/cuda12

say() {
    printf 'dev: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

# Prints the path of a Python environment that holds scripts/NAME-requirements.txt.
python_environment() {
    local requirements=$root/scripts/$1-requirements.txt folder
    folder=$cache/$1-$(sha256sum <"$requirements" | cut -c-12)
    mkdir -p "$cache"
    (
        flock 9
        [ -e "$folder/complete" ] && exit
        say "installing $(grep -v '^#' "$requirements" | xargs) into $folder"
        /usr/bin/python3 -m venv --clear "$folder" &&
            "$folder/bin/pip" install --quiet --requirement "$requirements" &&
            touch "$folder/complete"
    ) 9>"$folder.lock" >&2 || die "cannot install $requirements"
    echo "$folder"
}
