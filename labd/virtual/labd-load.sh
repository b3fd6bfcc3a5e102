#!/bin/sh
# Holds cores of the simulated board without using the host's.
# Built-in commands only, so that the load starts and ends close to the markers around it.

refuse() {
    echo "labd-load: $1. Use: labd-load CORES SECONDS, such as: labd-load 4 2.5" >&2
    exit 2
}

[ $# -eq 2 ] || refuse "it takes two arguments"
case $1 in
    [1-9] | [1-9][0-9] | [1-9][0-9][0-9]) ;;
    *) refuse "CORES is \"$1\", not a whole number from 1 to 999" ;;
esac
case $2 in
    '' | . | *[!0-9.]* | *.*.* | ?????????????????????????*) refuse "SECONDS is \"$2\", not a number of seconds" ;;
esac

board=${0%/*}/..
trap 'exit 0' USR1
# Nothing is ever written here: the board signals when the work is done, and the pipe ends if the board does.
exec 9< "$board/alive"
echo "$$ $1 $2" > "$board/requests" || exit 1
read -r _ <&9
echo "labd-load: the board has stopped" >&2
exit 1
