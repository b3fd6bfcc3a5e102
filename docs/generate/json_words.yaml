# Words for the JSON keys whose fields have no docstring, because in the code their name and class say enough.
# A bare key holds for every object that has it. A docstring comes first, then OBJECT.key, then the bare key.
bench: The bench's name.
driver: The instrument's driver.
error: Why it did not succeed, if it did not.
flags: The names of its flags. See docs/reference/flags.md.
from: The earlier trace point.
to: The later trace point.
id: The run's id.
instrument: The meter's name.
instruments: What each instrument said about itself.
link: How it is attached.
mean: The mean.
median: The median.
min: The least.
max: The greatest.
p99: The 99th percentile.
stdev: The sample standard deviation.
meter: The power meter. With none, this and the energies are None.
n: The number of trials.
params: The cell's parameters.
points: The time and energy between neighbouring trace points.
problem: Why this user cannot open it, and what to do.
repetition: Which of its cell's trials it is, from 1. Warm-ups are counted apart.
simulated: Whether the data comes from a simulated bench.
status: How far it got.
temperatures: What each thermometer read.
trial: The trial's number in the run, from 1.
unit: The unit.
usb_id: The USB vendor and product id.
usb_port: Where it is plugged in.
values: The values that the workload printed.
warmup: Whether the trial is a warm-up, which is not counted.
warnings: Doubts that no flag covers.

RunDocument:
  channels: Every series of samples that was recorded.
  files: The uploads and downloads, with their checksums.
  events: The run's faults and recoveries.
  trials: Every planned trial.
RunHeading:
  name: The experiment's name.
  created_at: When the run was made or queued.
  started_at: When it started.
  ended_at: When it ended.
  trial_count: The number of its trials.
  labd_version: The version of labd that made it.
  priority: In a daemon's queue, a higher one goes first.
  tags: The labels that `--tag` gave it.
Channel:
  name: The channel's name.
  quantity: What it measures.
  resolution: The smallest step of its readings.
  gain: The factor of the lab file's calibration.
FileEntry:
  path: The file's path.
  size: Its size in bytes.
  sha256: Its checksum.
  trial: The trial that downloaded it. None for an upload.
TimelineEvent:
  at: When it happened, in UTC.
  time_s: When it happened, from the start of the run.
  kind: What sort of event it is.
  message: What happened.
TrialResult:
  attempts: How often it was tried.
  uncounted: The attempts that a later one replaced.
SpanResult:
  name: The span's name.
  window: The part that was measured, if the experiment has a `window`.
  samples: The number of the meter's samples in the span.
  uncertainty: The parts of `uncertainty_j`. See docs/method.md#uncertainty.
  shared_uncertainty: The doubt that the cell's other trials have too. See docs/method.md#repetitions.
Summary:
  name: The span's name.
  advice: For each flag, what was seen and what to do.
UncountedAttempt:
  attempt: Which attempt it was, from 1.
ClusterState:
  cpus: The cores, such as `0-3`.
  governor: Their governor.
  min_frequency_hz: The lower limit in force.
  energy_performance_preference: The kernel's setting of that name.
  boost: Whether boost was on.
  lowest_frequency_hz: The lowest of those samples.
  highest_frequency_hz: The highest of those samples.
AppliedWindow:
  skip_s: How much of the span's start was left out.
  length_s: How much was measured after that. None for all the rest.
Temperature:
  mean_c: The mean reading.
  max_c: The highest reading.
PrintedValue:
  n: How many figures were printed.
PointGap:
  count: How often the span went from the one point to the other.
  duration_s: The total time.
  net_energy_j: The total net energy.
PointGapSummary:
  duration_s: The time in one span.
  net_energy_j: The net energy in one span.
ValueStatistics:
  p99: The highest of the spans' 99th percentiles.
  count: How many figures were printed in all.
CheckedPlan:
  name: The experiment's name.
  trials: The trials that a run would make in any case.
  most_trials: How many it may come to, if it repeats to a precision.
  least_duration_s: The least time that it would spend in rests and tails.
  connected: What `--connect` found.
BenchAnswers:
  device: What the device said about itself.
  readings: One reading of each channel.
LatestReading:
  value: The reading.
Comparison:
  by: What tells the series apart.
  metric: The figure that is compared.
  reference: The series that the others are compared with.
  runs: The runs that were read.
  fail_above: The limit of `--fail-above`, as a fraction.
  regression: Whether any cell is a regression.
  lost_figure: Whether a cell that has a figure in the reference ran without giving one.
  comparisons: One entry for each cell of each other series.
ComparedRun:
  label: What the comparison calls the run.
  name: The experiment's name.
CellRatio:
  series: The series that is compared with the reference.
  name: The span's name.
  params: The other parameters, on which the two cells were paired.
  reference: The figure in the reference.
  other: The figure in this series.
  ratio: This series' mean, divided by the reference's.
  ci95: Half the distance from `low` to `high`.
  low: The lower end of the ratio's 95 % interval.
  high: Its upper end.
LogSpan:
  trial: A log has no trials.
  file: The log's path.
  format: The format that it was read as.
  columns: The columns that were read.
UsedColumn:
  role: What it was taken to hold, such as `time` or `power`.
  column: Its name in the log.
MeterCalibration:
  run: The id of the run that holds the trace.
  kind: What the meter's samples are, `instant`, `mean` or `unknown`.
  steps: How many steps of the load were measured.
  idle_power_w: The power between the steps.
  load_w: What the load added.
  rate_hz: The rate at which samples came.
  stated_rate_hz: The rate that the meter's `interval` implies.
  refresh_s: How often the reading is renewed, if the meter repeats itself.
  missing: The fraction of readings that are missing.
  noise_w: The noise of the readings while the device was idle.
  noise_interval_s: The time that each of those readings covers.
  step_w: The smallest step that the readings show.
  stated_step_w: The step that the driver states.
  lag_s: How late the readings are.
  lag_uncertainty_s: How far that may be off.
  lag_in_lab_file_s: The `lag` that the lab file has now.
  rise_s: How long the readings take to go from one level to the other.
  shortest_span_s: The shortest span that is good to 1 % under this load. None if none is.
  shortest_span_limit: What keeps it from being shorter, `samples`, `noise`, `steps`, `markers` or `pace`.
  others: The bench's other meters.
  settings: The keys to put in the lab file.
OtherMeter:
  instrument: The other meter's name.
  load_w: The load as the other meter saw it.
  load_difference: By what fraction the calibrated meter read the load higher.
  load_uncertainty: How far that fraction may be off.
  idle_difference_w: How much higher it read idle power.
  calibration: What would make it agree with the other.
MatchingCalibration:
  gain: What each reading is multiplied by.
  offset: What is then added, in watts.
Survey:
  instruments: What a driver recognised.
  unidentified: What no driver did.
FoundInstrument:
  name: A name for it in the lab file.
  settings: Its driver and keys.
  line: The same, as a line to paste.
  complete: Whether the line needs no further key.
  note: What it seems to be.
UnknownPort:
  port: The port's path.
  name: What it calls itself.
  interface: The number of its USB interface.
UnknownUsb:
  name: What it calls itself.
UnknownRadio:
  address: Its Bluetooth address.
  name: What it calls itself.
ChartEntry:
  name: The name that `--figure` takes.
  caption: What it shows.
