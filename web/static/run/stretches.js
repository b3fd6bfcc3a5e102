// What was going on at each time of a run. A stretch is `{kind, from, to, trial, label}`, with times in seconds.

import { parameters } from "../format.js";

export const noSuchTrial = (typed, trials) =>
  `There is no trial ${typed}. ${trials.length ? `This run has trials 1 to ${trials.length}.` : "This run has none yet."}`;

/** Why an attempt is in no figure, or null if it counts. */
function kindOf({ attempts, warmup, reference, discarded }, attempt, status) {
  if (status === "failed") return "failed";
  if (status === "cancelled" || status === "interrupted") return "stopped";
  if (warmup) return reference ? "reference" : "warm-up";
  if (status === "spoiled" || attempt < attempts) return "repeated";
  if (status === "running") return "running";
  return discarded ? "discarded" : null;
}

export class Stretches {
  #trials;
  #attempts;
  #spans;
  #machineSpans;
  #ofMachine;
  #baselines;
  #running;
  #madeAt = performance.now();

  constructor({ trials }, { attempts, spans, machine_spans }) {
    this.#trials = trials;
    const params = (trial) => parameters(trials[trial - 1].params);
    this.#attempts = attempts.map(([trial, attempt, status, from, to]) => {
      const kind = kindOf(trials[trial - 1], attempt, status);
      const name = `trial ${trial}${trials[trial - 1].attempts > 1 ? `, attempt ${attempt}` : ""}`;
      return { kind, from, to, trial, status, label: kind ? `${kind} ${name}` : name };
    });
    this.#running = this.#attempts.filter(({ status }) => status === "running").map((own) => [own, own.to]);
    const ofSpan = ([trial, name, part, from, to]) => {
      const label = `${part ? `${part} in` : `${name} of`} trial ${trial} ${params(trial)}`.trim();
      return { kind: part?.startsWith("empty loop") ? "empty loop" : "span", from, to, trial, label };
    };
    this.#spans = spans.map(ofSpan);
    this.#machineSpans = Object.entries(machine_spans).map(([machine, own]) => [machine, own.map(ofSpan)]);
    // Trials may share a rest, and the one after a trial may be the one before the next.
    const rests = trials.flatMap(({ baseline_s, rest_after_s }) => [baseline_s, rest_after_s]).filter(Boolean);
    this.#baselines = [...new Map(rests.map((rest) => [String(rest), rest])).values()].map(([from, to]) => ({
      kind: "baseline",
      from,
      to,
      label: "baseline",
    }));
  }

  /** Lets a running attempt reach to now, and gives the time at which the last attempt ends. */
  catchUp() {
    for (const [own, to] of this.#running) own.to = to + (performance.now() - this.#madeAt) / 1000;
    return this.#attempts.reduce((last, { to }) => Math.max(last, to), 0);
  }

  /** A channel of a bench that ran services has that bench's spans, and not the device's spans or rests. */
  setChannel(name) {
    this.#ofMachine = this.#machineSpans.find(([machine]) => name.startsWith(`${machine}.`))?.[1];
  }

  /** Those that touch these times. An attempt that counts has no kind, and is not shaded. */
  between(fromS, toS) {
    const marked = this.#ofMachine ? [this.#ofMachine] : [this.#spans, this.#baselines];
    return [...marked, this.#attempts].flatMap((own) => own.filter(({ from, to }) => to >= fromS && from <= toS));
  }

  /** Gives the `times` of a trial's last attempt, if it has one, and what is to be `said` about it. */
  ofTrial(typed) {
    const trial = this.#trials[Number(typed) - 1];
    if (!trial) return { said: noSuchTrial(typed, this.#trials) };
    const last = this.#attempts.findLast((own) => own.trial === trial.trial);
    if (!last) return { said: `Trial ${trial.trial} has not begun.` };
    const said = trial.status === "failed" && `Trial ${trial.trial} failed: ${trial.error?.split("\n")[0]}`;
    return { times: [last.from, last.to], said };
  }
}
