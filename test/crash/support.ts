import { chownSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readEvents } from "harness-kit";
import { onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";
import { sprintIn } from "../testing/support.js";

export const never = () => new Promise(() => {});
export const read = (...path) => readFileSync(join(...path), "utf8");

export async function eventsOf(workDir) {
  const events = [];
  for await (const event of readEvents(workDir)) events.push(event);
  return events;
}

/** For thousands of sprints: in memory where there is such a place, since waiting for the disk proves nothing there. */
export function quickTempDir() {
  if (!existsSync("/dev/shm")) return tempDir();
  const directory = mkdtempSync("/dev/shm/harness-kit-test-");
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

const NOBODY = 65534;

/** Runs a test as a user whom permissions bind, which root is not. It gets the options of a sprint in a new directory. */
export async function asOrdinaryUser(test) {
  if (process.geteuid() !== 0) return test(sprintIn());
  const directory = tempDir();
  chownSync(directory, NOBODY, NOBODY);
  const options = { ...sprintIn(), workDir: join(directory, "work") };
  process.seteuid(NOBODY);
  try {
    return await test(options);
  } finally {
    process.seteuid(0);
  }
}
