# Each trial meets one fault of the virtual bench, and labd recovers. The results are simulated.
# Every span should come to 2.46 J: one second at 2.46 W over idle.
# To rehearse the guard, which ends the run: labd run experiments/rehearsal.yaml --set fault=overheat
bench: virtual
vars: {governor: performance}
matrix:
  fault: [cut, silence, reboot, panic, hang, meter, garble, hole, stall, lag, freeze, fan, drift]
order: listed
timeout: 8s
run: |
  echo "@labd start work"
  labd-fault $fault
  labd-load 4 1
  echo "@labd stop work"
