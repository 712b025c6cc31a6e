// The same work for every contender: an instant generator of 2 KB, and an instant evaluator with 10 criteria.
import { lstatSync, mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const criteria = Array.from({ length: 10 }, (_, n) => ({
  id: `c${n}`,
  description: `Criterion number ${n} holds`,
}));

export const draft = (attempt) => `Draft ${attempt}. `.padEnd(2048, "Lorem ipsum dolor sit amet. ");

/** One criterion fails until the last attempt. */
export const judge = (output, attempts) =>
  criteria.map(({ id }, n) =>
    n > 0 || output.startsWith(`Draft ${attempts}.`)
      ? { criterionId: id, status: "pass", evidence: "It holds." }
      : { criterionId: id, status: "fail", evidence: "It does not hold.", fix: "Make it hold." },
  );

/**
 * Runs `sprints` jobs at once, of `attempts` each (both from the command line), and prints what that took.
 * `setUp(dir)` is not timed, and gives the function that runs one job and resolves to its count of attempts.
 * The files are left in TMPDIR, for the caller to remove.
 */
export async function measure(setUp) {
  const [sprints, attempts] = process.argv.slice(2).map(Number);
  const dir = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
  const run = await setUp(dir);
  await run("warm-up", 3);
  const startedAt = performance.now();
  const counts = await Promise.all(Array.from({ length: sprints }, (_, n) => run(`job-${n}`, attempts)));
  const ms = performance.now() - startedAt;
  if (counts.some((count) => count !== attempts)) throw new Error(`Expected ${attempts} attempts, and got ${counts}.`);
  const peakMiB = process.resourceUsage().maxRSS / 1024;
  const blocks = readdirSync(dir, { recursive: true }).reduce(
    (sum, name) => sum + lstatSync(join(dir, name)).blocks,
    0,
  );
  console.log(JSON.stringify({ ms, peakMiB, diskMB: (blocks * 512) / 1e6 }));
}
