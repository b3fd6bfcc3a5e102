# Sourced in a working folder. `trixie TOOL ...` then runs one of apt's tools on Debian 13, with its state in ./apt.
# So it needs no root, and leaves the system's state alone.

mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' || true)}
if [ -z "$mirror" ]; then
    echo "apt knows no Debian mirror on this machine. Name one in DEBIAN_MIRROR." >&2
    exit 1
fi

rm -rf apt
mkdir -p apt/lists/partial apt/cache/archives/partial apt/empty
: >apt/status
state=$PWD/apt

# KIND...: deb, deb-src or both.
use_sources() {
    for kind in "$@"; do
        echo "$kind [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main"
    done >"$state/sources.list"
}

trixie() {
    tool=$1
    shift
    "$tool" -o Dir::State="$state" -o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status" \
        -o Dir::Cache="$state/cache" -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/empty" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Retries=3 "$@"
}
