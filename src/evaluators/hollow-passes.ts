import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { JUnitReport } from "./read-junit.js";

const NODE_TOTALS = /<!-- suites \d+ -->\s*<!-- pass (\d+) -->/g;

/**
 * How many passes in a report from `node --test` are no tests. It writes a passing case for a file that declares none
 * or exits before they run, and for an empty `describe`, which only its closing comments leave out.
 */
export async function hollowPasses(path: string, { cases, passed }: JUnitReport, cwd: string): Promise<number> {
  const counted = [...(await readFile(path, "latin1")).matchAll(NODE_TOTALS)].at(-1)?.[1];
  if (counted === undefined) return 0;
  const files = cases.filter(
    ({ status, suite, name }) =>
      status === "passed" && !suite && /\.[cm]?[jt]sx?$/.test(name) && existsSync(resolve(cwd, name)),
  );
  return files.length + Math.max(0, passed - Number(counted));
}
