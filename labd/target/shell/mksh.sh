# In mksh, printf is a program. It would cost a process for each line, and toybox's writes a line in pieces, between
# which another's may come.
case ${KSH_VERSION-} in *MIRBSD*)
    _labd_put() { print -r -- "$1"; }
    _labd_say() { print -ru3 -- $'\036'"TOKEN $1"$'\036'"TOKEN $1"; }
    _labd_say_once() { print -ru3 -- $'\036'"TOKEN =$1"; }
esac
