import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readEvents } from "harness-kit";
import { tempDir } from "../support/temp.js";

export const criteriaOf = (...ids) => ids.map((id) => ({ id, description: `The output satisfies ${id}` }));

/** A generator whose output is "draft N", and which keeps the tasks it was given. */
export function drafts(work = (_task) => {}) {
  const tasks = [];
  const generate = async (task) => {
    tasks.push(task);
    await work(task);
    return { output: `draft ${task.attempt}` };
  };
  return { tasks, generate };
}

/** An evaluator that gives one `{ id: status or item }` table for each call, and then repeats the last. */
export function verdicts(...tables) {
  const submissions = [];
  const evaluate = async (submission) => {
    const table = tables[Math.min(submissions.length, tables.length - 1)];
    submissions.push(submission);
    if (table instanceof Error) throw table;
    return Object.entries(table).map(([criterionId, verdict]) => ({
      criterionId,
      ...(typeof verdict === "string" ? { status: verdict } : verdict),
    }));
  };
  return { submissions, evaluate };
}

export function sprint(overrides = {}) {
  const { criteria = criteriaOf("a"), ...rest } = overrides;
  return {
    workDir: join(tempDir(), "work"),
    contract: { objective: "Write a draft", criteria },
    generator: drafts(),
    evaluator: verdicts({ a: "pass" }),
    retry: { retries: 1, minTimeoutMs: 0 },
    ...rest,
  };
}

export const read = (...path) => readFileSync(join(...path), "utf8");

export const statuses = (review) => Object.fromEntries(review.items.map((item) => [item.criterionId, item.status]));

export async function eventsIn(workDir) {
  const events = [];
  for await (const event of readEvents(workDir)) events.push(event);
  return events;
}

/** Every file below a directory, as `{ path: text }`. */
export function filesIn(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(
    files.map(({ parentPath, name }) => [join(parentPath, name).slice(dir.length + 1), read(parentPath, name)]),
  );
}

export const untilAborted = (signal) =>
  new Promise((_, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
  });
