// The channels that a run's trace can show.

const asCurrent = (channel) => ({
  ...channel,
  name: channel.name.replace(/\.[^.]*$/, ".current"),
  label: `${channel.name} as current`,
  quantity: "current",
});

/** Each has a `label`. Power at a fixed voltage comes a second time as a current, which the daemon works out. */
export const traceChannels = (run) =>
  run.channels
    .filter((channel) => !channel.in_band)
    .flatMap((channel) => [{ ...channel, label: channel.name }, ...(channel.supply_v ? [asCurrent(channel)] : [])]);

export const sleeps = (run) => run.trials.some(({ activity }) => activity);

/** The headline meter's main channel, or its current if the device sleeps. */
export function firstChoice(run, channels) {
  const own = channels.filter(({ name }) => name === run.meter || name.startsWith(`${run.meter}.`));
  return (sleeps(run) && own.find(({ quantity }) => quantity === "current")) || own[0] || channels[0];
}
