#!/bin/sh
# fetch-adbd.sh FOLDER: unpacks Debian 13's adbd and its libraries into FOLDER/root. Debian 12 has only the client.
# apt gets a state of its own there, so this needs no root, and installs and starts nothing.
set -eu
mkdir -p "$1"
cd "$1"

mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' || true)}
if [ -z "$mirror" ]; then
    echo "apt knows no Debian mirror on this machine. Name one in DEBIAN_MIRROR." >&2
    exit 1
fi

rm -rf apt unpacked root
mkdir -p apt/lists/partial apt/cache/archives/partial apt/empty
: >apt/status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >apt/sources.list

state=$PWD/apt
trixie() {
    apt-get -qq -o Dir::State="$state" -o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status" \
        -o Dir::Cache="$state/cache" -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/empty" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 -o Acquire::Languages=none "$@"
}

trixie --error-on=any update
trixie install --yes --download-only --no-install-recommends adbd
for package in apt/cache/archives/*.deb; do dpkg -x "$package" unpacked; done
rm -rf apt
mv unpacked root
