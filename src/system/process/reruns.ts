import { AsyncLocalStorage } from "node:async_hooks";

/** Runs a test command again, on the files as they now are. Resolves to its log if it fails. */
export type Rerun = () => Promise<string | undefined>;

const collected = new AsyncLocalStorage<Rerun[]>();

/** Adds to `reruns` each test command that passes during `work`, whichever evaluator runs it. */
export const collectingReruns = <T>(reruns: Rerun[], work: () => T): T => collected.run(reruns, work);

export const offerRerun = (rerun: Rerun): void => void collected.getStore()?.push(rerun);
