#!/usr/bin/env bash
# Build and run the projects that check a compiler and our libraries, on whatever system this is.
set -euo pipefail
work=$(mktemp -d)
cp -r "$(dirname "$0")"/../tests/projects/{conformance,c-crates,libraries} "$work"
export NOX_NATIVE_LOCKED=0

for profile in dev release; do
  (cd "$work/conformance" && nox-native exec -- cargo run --profile $profile) | tee "$work/checks.txt"
  test "$(grep -c ' ok' "$work/checks.txt")" = "$(grep -c . "$work/checks.txt")"
done
(cd "$work/c-crates" && nox-native exec -- cargo run) | grep -F 'cmake and bindgen: 42'
(cd "$work/libraries" && nox-native exec -- cargo run) | grep -F 'openssl: [ba, 78], sqlite: 3'
