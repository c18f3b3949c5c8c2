#!/usr/bin/env bash
# Make DIR hold Wine 10, and a prefix with Windows' CPython and nox.
# Usage: bootstrap.sh DIR    (as root on Debian 12, with micromamba; about 2 GB; safe to repeat)
set -euo pipefail
dir=$(realpath -m "${1:?usage: bootstrap.sh DIR}")
root=$dir/wine
libs=$root/usr/lib/x86_64-linux-gnu
python=3.12
mkdir -p "$dir"
cd "$dir"

# Debian 12's Wine 8 cannot start this CPython or Rust. Debian 13's is unpacked here with its own glibc,
# through a private apt state, so the system's packages and sources stay as they are.
unpack_wine() {
  apt-get update -qq
  # Without fontconfig, wineboot hangs and starts explorer.exe without end.
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends \
    ca-certificates debian-archive-keyring libfontconfig1 libfreetype6 libgnutls30 libunwind8 patchelf \
    gcc-mingw-w64-x86-64-win32 >/dev/null
  rm -rf apt "$root"
  mkdir -p apt/lists/partial apt/debs
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >apt/sources.list
  private=(-qq -o APT::Sandbox::User=root -o "Dir::Etc::sourcelist=$dir/apt/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$dir/apt/lists" -o "Dir::Cache=$dir/apt")
  apt-get "${private[@]}" update
  (cd apt/debs && apt-get "${private[@]}" download {libc6,libwine,libz-mingw-w64,wine,wine64}/trixie)
  for package in apt/debs/*.deb; do dpkg-deb -x "$package" "$root"; done
  rm -r apt

  # The package's install script would mark zlib1.dll as built in, by a signature at byte 64.
  zlib=$libs/wine/x86_64-windows/zlib1.dll
  rm -f "$zlib"
  cp "$root/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
  printf 'Wine builtin DLL' | dd of="$zlib" bs=32 seek=2 conv=notrunc,sync status=none

  mkdir -p bin
  for name in wine wineserver; do
    program=$root/usr/lib/wine/${name}64
    patchelf --set-interpreter "$libs/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$libs" "$program"
    printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$program" >"bin/$name"
    chmod +x "bin/$name"
  done
  ln -sf wineserver64 "$root/usr/lib/wine/wineserver" # Debian's is a script that names /usr/lib
  ln -sfn . "$root/usr/share/wine/wine"               # where the server looks for its code pages
}

# In a process namespace of its own, so that a broken prefix cannot leave processes behind.
contained() {
  timeout -s KILL 600 unshare --pid --fork --mount-proc --kill-child \
    bash -c 'wine "$@"; code=$?; wineserver -k; wineserver -w; exit $code' wine "$@" </dev/null
}

make_prefix() {
  rm -rf prefix
  timeout -s KILL 300 unshare --pid --fork --mount-proc --kill-child \
    bash -c 'wine wineboot --init && wineserver -w' </dev/null
  target=$dir/prefix/drive_c/Python
  MAMBA_ROOT_PREFIX=$dir/mamba micromamba create -y --platform win-64 -p "$target" -c conda-forge \
    "python=$python" pip >mamba.log 2>&1 || { cat mamba.log; exit 1; }
  rm -rf mamba
  # A Linux micromamba puts pure-Python packages where a Linux Python would look.
  mv "$target/lib/python$python/site-packages/"* "$target/Lib/site-packages/"
  rm -r "${target:?}/lib"
  contained python -m pip install -q nox
}

settings() {
  printf 'export PATH=%q:"$PATH" WINEPREFIX=%q\n' "$dir/bin" "$dir/prefix"
  echo "export WINEARCH=win64 WINEDEBUG=-all WINEPATH='C:\\Python;C:\\Python\\Scripts'"
  echo "export WINEDLLOVERRIDES='mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=;explorer.exe='"
}

if [ ! -e env.sh ] || [ ! -x bin/wine ]; then
  rm -f env.sh
  unpack_wine
  eval "$(settings)"
  make_prefix
  settings >env.sh # last, as the sign that all is there
fi
