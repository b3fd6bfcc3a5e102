# Throughput and energy of a run that sends at a set rate, from a trusted application and from the normal world.
# First build the server for its machine:  mkdir -p build && cc -O2 -o build/teesink ../../devices/optee/server/teesink.c
# Unlike the paper: the normal world runs the application's own loop, not iperf3. A stock core's clock has steps of 1 ms,
# so in the TEE the rate is kept in bursts of that length, and `in_calls` is a sum of whole milliseconds.
name: network
bench: pi3
vars:
  milliseconds: 10000    # a run ends at this or at `bytes`, whichever comes first; 0 is no limit
  bytes: 0
  port: 5210
  pause_ms: 1500
  sink: build/teesink
  sink_on: server        # another bench or a machine of the lab, or `device`
matrix:
  world: [tee, ree]
  protocol: {tcp: {block: 131072}, udp: {block: 1460}}
  mbits: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]    # 0 is as fast as it goes
repeat: 5
services:
  sink: {machine: $sink_on, upload: [$sink], run: ./teesink "$port", ready: listening, wait: 10s}
run: >-
  teebench network --world "$world" --protocol "$protocol" --block "$block" --server "$server" --port "$port"
  --mbits "$mbits" --bytes "$bytes" --milliseconds "$milliseconds" --pause-ms "$pause_ms"
