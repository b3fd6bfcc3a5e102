#!/bin/sh
# fetch-adbd.sh FOLDER: unpacks Debian 13's adbd and its libraries into FOLDER/root. Debian 12 has only the client.
# It installs and starts nothing.
set -eu
project=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "$1"
cd "$1"
. "$project/devices/optee/image/trixie.sh"
use_sources deb

rm -rf unpacked root
trixie apt-get -qq -o Acquire::Languages=none --error-on=any update
trixie apt-get -qq install --yes --download-only --no-install-recommends adbd
for package in apt/cache/archives/*.deb; do dpkg -x "$package" unpacked; done
rm -rf apt
mv unpacked root
