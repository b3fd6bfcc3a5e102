# Runs each line that it reads in a subshell, on the terminal. $1 is the file that keeps what `setup` exports.
_labd_exports=$1
shift
# A command may signal its whole process group.
trap _labd_signalled=1 HUP INT QUIT TERM USR1 USR2
# FRAME: with the device's own clock, which shows a frame that was held up on its way.
_labd_say_when() {
    { read -r _labd_uptime _labd_idle </proc/uptime || _labd_uptime=; } 2>/dev/null
    _labd_say "$1 $_labd_uptime"
}
_labd_say "ready $$"
# When a signal ends its `read`, mksh keeps the last line, which would run again.
while _labd_signalled= _labd_line=; read -r _labd_number _labd_line || [ "$_labd_signalled" ]; do
    [ "$_labd_line" ] || continue
    (
        exec </dev/null >&3 2>&3
        eval "$_labd_line"
    )
    _labd_say_when "end$_labd_number $?"
done
