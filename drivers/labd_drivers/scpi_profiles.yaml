# What the scpi driver says to each kind of instrument. A lab file's `profile` may hold the same keys.

supply:
  read:
    "MEAS:VOLT?": [voltage]
    "MEAS:CURR?": [current]
  switch: {on: OUTP ON, off: OUTP OFF, state: "OUTP?"}
  source: {set: VOLT <volts>, state: "VOLT?"}

# The selected output is shared by all clients, so every line selects it anew.
multi-supply:
  read:
    "INST:NSEL <channel>;:MEAS:VOLT?": [voltage]
    "INST:NSEL <channel>;:MEAS:CURR?": [current]
  switch:
    on: "INST:NSEL <channel>;:OUTP ON"
    off: "INST:NSEL <channel>;:OUTP OFF"
    state: "INST:NSEL <channel>;:OUTP?"
  source:
    set: "INST:NSEL <channel>;:VOLT <volts>"
    state: "INST:NSEL <channel>;:VOLT?"

rigol-dp800:
  read:
    ":MEAS:ALL? CH<channel>": [voltage, current, power]
  switch:
    on: ":OUTP CH<channel>,ON"
    off: ":OUTP CH<channel>,OFF"
    state: ":OUTP? CH<channel>"
  source:
    set: ":SOUR<channel>:VOLT <volts>"
    state: ":SOUR<channel>:VOLT?"

# It is only checked, never set: a change of function or range can break the circuit that feeds the board.
multimeter:
  expect:
    "FUNC?": [CURR, "CURR:DC"]
  read:
    "READ?": [current]

yokogawa-wt310:
  setup:
    - ":COMM:HEAD OFF"
    - ":NUM:FORM ASCII"
    - ":NUM:NORM:NUM 3"
    - ":NUM:NORM:ITEM1 U"
    - ":NUM:NORM:ITEM2 I"
    - ":NUM:NORM:ITEM3 P"
    - ":RATE <milliseconds>MS"
    - ":STAT:FILT1 FALL"
  wait: [":STAT:EESR?", ":COMM:WAIT 1"]
  intervals: [100ms, 250ms, 500ms, 1s, 2s, 5s]
  read:
    ":NUM:NORM:VAL?": [voltage, current, power]
  errors: ":STAT:ERR?"
