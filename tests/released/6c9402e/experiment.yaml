name: parts
bench: virtual
matrix: {cores: [2, 4]}
repeat: 2
warmup: 1
baseline: 1s
seed: 3
upload: [input.txt]
download: [out.txt]
run: |
  echo '@labd start work'; labd-load $cores 0.6; echo '@labd point half'; labd-load $cores 0.6
  echo '@labd value latency 3 ms'; echo '@labd value latency 5 ms'; echo '@labd stop work ops=100'; echo done > out.txt
