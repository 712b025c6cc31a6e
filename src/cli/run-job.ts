import type { SprintEvent } from "../entries/index.js";
import { formatStatus, type ProgressOptions, progress, readStatus, type Status } from "../entries/observe.js";
import type { ProjectEvent } from "../entries/project.js";
import type { SprintStore } from "../entries/stores.js";
import type { WorkFlags } from "./flags.js";
import {
  type Circumstances,
  formatSteps,
  type NextStep,
  nextSteps,
  saveInvocation,
  thisInvocation,
} from "./next-steps.js";
import { EXIT, say, sayParagraphs, warn } from "./output.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** One Ctrl-C can arrive twice: from the terminal, and again from npm, which passes it on. */
const ECHO_MS = 100;

/** Aborts on Ctrl-C, so that the run pauses. A second one exits at once, which loses no finished step either. */
export function pauseOnInterrupt(clearScreen?: () => void): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (): void => {
    if (controller.signal.aborted) {
      if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT.killed);
      return;
    }
    firstAt = performance.now();
    clearScreen?.();
    warn("Pausing. Press Ctrl-C again to exit at once.");
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  return controller.signal;
}

type JobEvent = SprintEvent | ProjectEvent;
type Listener<Event> = ((event: Event) => unknown) | undefined;

/** One listener that calls all of these. One that throws does not keep the event from the others. */
export const allOf =
  <Event>(...listeners: Listener<Event>[]) =>
  (event: Event): Promise<unknown> =>
    Promise.allSettled(listeners.map(async (listen) => listen?.(event)));

export const progressStream = ({ json }: WorkFlags): NodeJS.WriteStream => (json ? process.stderr : process.stdout);

/** What the command adds to the options of a job. */
interface Watched<Event> {
  signal: AbortSignal;
  onEvent: (event: Event) => unknown;
}

interface Job<Event, Result> {
  /** What the config gave, which is kept beside the command's own. */
  own?: Partial<Watched<Event>>;
  /** The record of a sprint or project from before this run, so that its earlier spend is shown. */
  from?: ProgressOptions["from"];
  /** A batch has a display of its own, which shows outcomes rather than events. */
  display?: { close: () => void };
  /** Where the command line is kept. A project's events name the directory of each sprint instead. */
  workDir?: () => string;
  start: (watched: Watched<Event>) => Promise<Result>;
}

/** The one way to run a job: it is shown, Ctrl-C pauses it, and its command line is kept for `status`. */
export async function runJob<Event extends JobEvent, Result>(
  flags: WorkFlags,
  { own = {}, from, display, workDir, start }: Job<Event, Result>,
): Promise<{ result: Result; hasWorked: boolean }> {
  const show = display ? undefined : progress({ stream: progressStream(flags), from });
  const close = (display ?? show)?.close;
  const interrupted = pauseOnInterrupt(close);
  let unsaved = workDir;
  let hasWorked = false;
  const follow = (event: JobEvent): void => {
    if (event.type === "sprint-started" && "sprint" in event) unsaved = () => event.sprint.workDir;
    hasWorked ||= event.type === "run-started" || event.type === "project-ended";
    if ((event.type === "sprint-event" ? event.event : event).type !== "run-started" || !unsaved) return;
    saveInvocation(unsaved());
    // Every item of a batch starts a run, and once is enough.
    unsaved = undefined;
  };
  const signal = own.signal ? AbortSignal.any([interrupted, own.signal]) : interrupted;
  const result = await start({ signal, onEvent: allOf<Event>(show, follow, own.onEvent) }).finally(close);
  return { result, hasWorked };
}

export const storedResult = (status: Status): string =>
  `Nothing ran: this is the stored result.\n\n${formatStatus(status)}`;

interface Conclusion extends Circumstances {
  exitCode: number;
  store?: SprintStore;
  /** The paragraphs that are printed before the next steps. */
  text?: (status: Status) => (string | false | undefined)[];
  /** What --json prints besides the status. */
  fields?: object;
  firstSteps?: NextStep[];
}

/** Ends a command that ran the job in `dir`: how it stands, what to do next, and the exit code. */
export async function conclude(dir: string, { json }: WorkFlags, conclusion: Conclusion): Promise<void> {
  const { exitCode, store, text, fields, firstSteps = [] } = conclusion;
  process.exitCode = exitCode;
  const status = await readStatus(dir, { store });
  const next = [...firstSteps, ...nextSteps(status, thisInvocation(), conclusion)];
  if (json) say(JSON.stringify({ ...status, ...fields, next }, null, 2));
  else sayParagraphs(...(text?.(status) ?? []), formatSteps(next));
}
