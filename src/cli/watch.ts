import { type ProgressListener, type ProgressOptions, progress, readStatus } from "../observe/index.js";
import { pauseOnInterrupt } from "./interrupt.js";
import { thisInvocation } from "./invocation.js";
import { formatSteps, nextSteps } from "./next-steps.js";
import { EXIT, say, warn } from "./output.js";

interface Own<Event> {
  signal?: AbortSignal;
  onEvent?: (event: Event) => unknown;
}

/** Shows a run and pauses it on Ctrl-C, beside whatever listener and signal the config has. */
export async function watch<Event extends Parameters<ProgressListener>[0], Result>(
  {
    json,
    from,
    own,
    onEvent,
  }: { json?: boolean; from?: ProgressOptions["from"]; own: Own<Event>; onEvent: (event: Event) => void },
  start: (watched: Required<Own<Event>>) => Promise<Result>,
): Promise<Result> {
  const display = progress({ stream: json ? process.stderr : process.stdout, from });
  const interrupted = pauseOnInterrupt(display.close);
  try {
    return await start({
      signal: own.signal ? AbortSignal.any([interrupted, own.signal]) : interrupted,
      onEvent: (event) => Promise.allSettled([display, onEvent, own.onEvent].map(async (listen) => listen?.(event))),
    });
  } finally {
    display.close();
  }
}

/** Where words for a person go: with --json, standard output holds nothing else. */
export const teller = (json: boolean | undefined): typeof say => (json ? warn : say);

/** Ends `run` and `project`: what to do next, and the exit code. */
export async function conclude(dir: string, ending: keyof typeof EXIT, json: boolean | undefined): Promise<void> {
  process.exitCode = EXIT[ending];
  const status = await readStatus(dir);
  const next = nextSteps(status, thisInvocation());
  say(json ? JSON.stringify({ ...status, next }, null, 2) : `\n${formatSteps(next)}`);
}
