import { setTimeout as sleep } from "node:timers/promises";
import { type Context, createContext, Script } from "node:vm";
import { errnoOf } from "../../core/errors.js";
import { LONGEST_TIMER_MS } from "../../core/timers.js";
import { wholeNumber } from "../../core/validate.js";

const BASE_LIMIT_MS = 2000;
const CHARACTERS_PER_EXTRA_MS = 250;
/** How long a check may hold the event loop before its signal is first looked at. */
const FIRST_TRY_MS = 500;
/** Work that is sure to take fewer steps is over in a fraction of a second. */
const FEW_STEPS = 2e7;
const NEEDS_TIMER = Symbol("needs a timer");

export const timeoutOption = wholeNumber(1).optional();

/** Called before each part of a check that could be slow, with its name and the most steps that it could take. */
export type Announce = (describe: () => string, maxSteps: number) => void;

/** An upper bound on the steps that a pattern takes on a text of a given length. It reads the pattern only roughly. */
export function stepsOf({ source, flags }: RegExp): (length: number) => number {
  const mayBeExponential = /\)[*+{]|\\[1-9k]/.test(source) || flags.includes("v");
  if (mayBeExponential) return () => Infinity;
  const loops = source.match(/[*+]|,\d*\}/g)?.length ?? 0;
  const choices = source.match(/[?|]/g)?.length ?? 0;
  return (length) => (length + 1) ** (loops + 1) * 2 ** choices;
}

let runner: { context: Context; script: Script } | undefined;

/** Only `vm` can interrupt a running pattern without a second thread, which a bundled or confined app may not have. */
function runFor<Value>(timeoutMs: number, work: () => Value): { value: Value } | undefined {
  runner ??= { context: createContext(), script: new Script("work()") };
  runner.context.work = work;
  try {
    return { value: runner.script.runInContext(runner.context, { timeout: Math.min(timeoutMs, LONGEST_TIMER_MS) }) };
  } catch (error) {
    if (errnoOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    runner.context.work = undefined;
  }
}

/** A timer costs more than most checks do, so work goes without one until it announces something that could be slow. */
function runWhileQuick<Value>(work: (announce: Announce) => Value): { value: Value } | undefined {
  const started = performance.now();
  let steps = 0;
  const announce: Announce = (_describe, maxSteps) => {
    steps += maxSteps;
    if (steps <= FEW_STEPS) return;
    if (maxSteps > FEW_STEPS || performance.now() - started > FIRST_TRY_MS) throw NEEDS_TIMER;
    steps = 0;
  };
  try {
    return { value: work(announce) };
  } catch (thrown) {
    if (thrown === NEEDS_TIMER) return undefined;
    throw thrown;
  }
}

export interface TimeLimit {
  signal: AbortSignal;
  /** Default: 2 seconds, and 4 more for each million characters. */
  timeoutMs?: number;
  /** Gives the length of what is checked. It is called only once a check has proved slow. */
  characters: () => number;
  /** The work was cut off at any point, with no `finally` run, so what it was changing must be thrown away. */
  onInterrupted?: () => void;
}

/** The result of synchronous `work`, which may be started up to three times, or a message that says what was slow. */
export async function withinTime<Value>(
  { signal, timeoutMs, characters, onInterrupted }: TimeLimit,
  work: (announce: Announce) => Value,
): Promise<{ value: Value } | { timedOut: string }> {
  const quick = runWhileQuick(work);
  if (quick) return quick;

  let describeLatest = (): string => "checking the output";
  const tryFor = async (ms: number): Promise<{ value: Value } | undefined> => {
    const done = runFor(ms, () =>
      work((describe) => {
        describeLatest = describe;
      }),
    );
    if (done) return done;
    onInterrupted?.();
    // Lets the timers and signals that fell due meanwhile abort the check.
    await sleep(1);
    signal.throwIfAborted();
    return undefined;
  };
  const first = await tryFor(Math.min(FIRST_TRY_MS, timeoutMs ?? Infinity));
  if (first) return first;
  const limitMs = timeoutMs ?? BASE_LIMIT_MS + Math.floor(characters() / CHARACTERS_PER_EXTRA_MS);
  const second = limitMs > FIRST_TRY_MS ? await tryFor(limitMs) : undefined;
  const timedOut =
    `The check timed out after ${limitMs} ms, while ${describeLatest()}. Rewrite any pattern that has one repeat ` +
    "inside another, such as (a+)+, since it can backtrack without end. If the check is only slow, raise timeoutMs.";
  return second ?? { timedOut };
}
