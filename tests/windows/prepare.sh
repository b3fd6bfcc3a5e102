#!/usr/bin/env bash
# Makes a Python for Windows, with labd's locked packages, and a Wine prefix to run it in: prepare.sh FOLDER
# Needs wine, binutils and micromamba.
set -euo pipefail
folder=$1 tools=$PWD/.venv/bin
rm -rf "$folder"
mkdir -p "$folder"

(
    export WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe,winemenubuilder.exe='
    wine winecfg -v win10
    wineserver --wait
) &
prefix=$!

# Under Wine 8, NumPy crashes in Python 3.12.
micromamba create --quiet --yes --platform win-64 --prefix "$folder/python" --override-channels -c conda-forge python=3.11
# pip would choose the packages for Linux.
"$tools/uv" pip install --quiet --python "$tools/python" --target "$folder/python/Lib/site-packages" --only-binary :all: \
    --python-platform x86_64-pc-windows-msvc --python-version 3.11 --constraint requirements.lock --requirement pyproject.toml
# labd itself is read from the clone, as in .venv.
cp -r .venv/lib/python*/site-packages/{__editable__*labd*,labd-*.dist-info} "$folder/python/Lib/site-packages"
# cryptography calls a function that Wine 8 has only under its older name.
printf 'EXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$folder/random.def"
ld -m i386pep --shared -e 0 -o "$folder/python/bcryptprimitives.dll" "$folder/random.def"
wait "$prefix"
