# Which compressor, at which level, costs least for what it saves? docs/paper.md goes through this study.
name: compression
bench: virtual              # simulated: it draws power for the CPU time that the programs use
prepare: |                  # once, and not before each trial
  for bytes in 3000000 9000000; do seq 2000000 | tr 0-9 etaoinshrd | head -c $bytes > text-$bytes; done
matrix:
  program: [gzip, bzip2, xz]
  level: [1, 6]
  size: [3000000, 9000000]
run: $program -$level < text-$size > packed
teardown: echo "@labd value packed $(wc -c < packed) B"
ops: $size B
ops_unit: MB
metrics:
  ratio: size / packed
  edp: net_energy_j * duration_s
baseline: 1s
repeat: 5
