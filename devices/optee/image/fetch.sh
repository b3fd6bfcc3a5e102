#!/bin/sh
# fetch.sh FOLDER: unpacks Debian 13's arm64 packages into FOLDER/sysroot, and the source of Trusted Firmware-A into FOLDER/tfa.
set -eu
recipe=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
. "$recipe/trixie.sh"
use_sources deb deb-src
guest() { trixie "$@" -o APT::Architecture=arm64 -o APT::Architectures=arm64; }

rm -rf packages sysroot tfa
mkdir packages
guest apt-get -qq --error-on=any update
# The kernel's package changes its name with each point release.
kernel=$(guest apt-cache depends linux-image-cloud-arm64 | awk '/Depends/ { print $2; exit }')
cd packages
guest apt-get -qq download "$kernel" busybox-static dropbear-bin openssh-sftp-server \
    libc6 libgcc-s1 libcrypt1 libtomcrypt1 libtommath1 libgmp10 zlib1g \
    optee-os optee-os-dev optee-client-dev libteec2 tee-supplicant u-boot-qemu \
    optee-test-qemu libckteec0t64 libssl3t64 libzstd1
guest apt-get -qq source --download-only arm-trusted-firmware
for package in *.deb; do dpkg -x "$package" ../sysroot; done
dpkg-source --no-check -x arm-trusted-firmware_*.dsc ../tfa >/dev/null
cd ..
rm -rf apt packages arm-trusted-firmware_*
