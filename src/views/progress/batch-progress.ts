import * as z from "zod";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import { parseOptions, wholeNumber } from "../../core/validate.js";
import type { BatchOutcome } from "../../jobs/batch/options.js";
import { count, countsInWords, duration, oneLine, spend } from "../words.js";
import { Screen, type ScreenOptions, screenOptions } from "./screen.js";

const BAR_WIDTH = 12;
const MAX_ERRORS_SHOWN = 5;
/** In a pipe, a line is printed for each tenth of the items, and at least this often. */
const LINE_EVERY_MS = 30_000;

/** The options of `batchProgress`. */
export interface BatchProgressOptions extends ScreenOptions {
  /** How many items there are. Without it there is no bar, and no time left. */
  total?: number;
}

/** An `onResult` for `runBatch`. */
export interface BatchProgressListener {
  (outcome: BatchOutcome<unknown, unknown>): void;
  /** Takes the live line away. */
  close: () => void;
}

const optionsSchema = z.strictObject({
  total: wholeNumber(0).optional(),
  ...screenOptions,
});

/** Shows a batch as it goes: a bar, the spend of the items that have ended, and the time left. */
export function batchProgress(options: BatchProgressOptions = {}): BatchProgressListener {
  const { total, ...shown } = parseOptions("batchProgress", optionsSchema, options);
  const screen = new Screen(shown);
  const counts: Record<string, number> = {};
  let [done, worked, usage] = [0, 0, NO_USAGE];
  let [workBeganAt, endedAt, printedAt] = [performance.now(), 0, performance.now()];

  function line(): string {
    const filled = total ? Math.min(BAR_WIDTH, Math.floor((done / total) * BAR_WIDTH)) : 0;
    const bar = total ? `[${"#".repeat(filled).padEnd(BAR_WIDTH, "-")}] ` : "";
    const leftMs = total && worked > 0 ? ((endedAt - workBeganAt) / worked) * (total - done) : 0;
    const amount = `${bar}${count(done)}${total ? `/${count(total)}` : " done"}`;
    return [amount, spend(usage), leftMs > 0 && `${duration(leftMs)} left`, countsInWords(counts)]
      .filter(Boolean)
      .join(" · ");
  }

  function listen({ id, status, stored, result, error }: BatchOutcome<unknown, unknown>): void {
    const standing = result?.reason === "needs-human" ? "waiting" : status;
    counts[standing] = (counts[standing] ?? 0) + 1;
    done++;
    usage = addUsage(usage, result?.usage ?? {});
    endedAt = performance.now();
    // The pace is taken from the first real work on: what an earlier run finished would make the rest look quick.
    if (worked > 0 || (!stored && !error)) worked++;
    else workBeganAt = endedAt;
    if (error && (counts.errored as number) <= MAX_ERRORS_SHOWN) {
      screen.print([{ text: `${oneLine(id ?? "An item", 100)}: ${oneLine(error.message, 500)}`, tone: "bad" }]);
    }
    const isTenth = total !== undefined && (done % Math.ceil(total / 10) === 0 || done === total);
    if (screen.isLive || !(isTenth || endedAt - printedAt > LINE_EVERY_MS)) return;
    printedAt = endedAt;
    screen.print([{ text: line() }]);
  }

  screen.show(line);
  return Object.assign(listen, { close: () => screen.hide() });
}
