# Runs as it is, on a simulated board:  labd run experiment.yaml
name: first-steps
bench: virtual              # built in; describe your own in lab.yaml and name it here

matrix:                     # every combination is run; each name is a shell variable in the commands
  governor: [performance, powersave]    # this one is also applied to the device
repeat: 3

# labd-load is the virtual board's workload: here, 1 s of work for each of 4 cores.
# Your own program goes in with `upload: [build/program]`, and can print the two markers itself.
run: |
  echo "@labd start work"
  labd-load 4 1
  echo "@labd stop work ops=1000"
