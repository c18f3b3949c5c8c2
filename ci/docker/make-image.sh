#!/usr/bin/env bash
# Makes Debian images for the tests without a container registry. An image that is up to date is left alone.
#
#   make-image.sh bare   nox-native-test:bare   Python, with venv
#   make-image.sh cxx    nox-native-test:cxx    the same, and a C++ compiler
#
# With no argument it makes both. It needs root, debootstrap and a Debian host, whose release and mirror it uses.
set -euo pipefail

recipe=$(sha256sum <"${BASH_SOURCE[0]}" | cut -c1-16)
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT

up_to_date() {
    [ "$(docker image inspect --format '{{index .Config.Labels "recipe"}}' "nox-native-test:$1" 2>/dev/null)" = "$recipe" ]
}

bare() {
    up_to_date bare && return
    local suite mirror root=$scratch/root
    suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
    # shellcheck disable=SC2016  # apt fills these in
    mirror=$(apt-get indextargets --format '$(REPO_URI)' "Origin: Debian" "Release: $suite" | sed -n 1p)
    if [ -z "$mirror" ]; then
        echo "apt knows no Debian mirror for $suite: run apt-get update, on a Debian host" >&2
        exit 1
    fi
    if ! debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates "$suite" "$root" "$mirror" \
        >"$scratch/log" 2>&1; then
        tail -n 20 "$scratch/log" >&2
        exit 1
    fi
    rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/usr/share/{doc,locale,man}/*
    echo 'Acquire::Check-Valid-Until "false";' >"$root/etc/apt/apt.conf.d/99mirror" # a caching mirror may lag
    tar -C "$root" -c . | docker import --change "LABEL recipe=$recipe" --change 'ENV LANG=C.UTF-8' \
        --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' - nox-native-test:bare >/dev/null
}

cxx() {
    bare
    up_to_date cxx && return
    DOCKER_BUILDKIT=0 docker build --quiet --network=host --tag nox-native-test:cxx - >/dev/null <<'DOCKERFILE'
FROM nox-native-test:bare
RUN apt-get update -qq && apt-get install -qq --no-install-recommends g++ && apt-get clean
DOCKERFILE
}

[ $# -gt 0 ] || set -- bare cxx
for variant; do
    case $variant in
    bare | cxx) "$variant" ;;
    *) echo "usage: make-image.sh [bare] [cxx]" >&2 && exit 2 ;;
    esac
done
