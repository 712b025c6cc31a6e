import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { check, readBatch, runBatch } from "harness-kit";
import { tempDir } from "../support/temp.js";

export const NONE = { passed: 0, failed: 0, paused: 0, accepted: 0, errored: 0 };
export const contract = { objective: "Report on a call", criteria: [{ id: "good", description: "It is good" }] };
export const ids = (count) => Array.from({ length: count }, (_, index) => `call-${index}`);

/** A batch whose items are their own ids. `work` runs in each generation, and an output of "bad" fails. */
export function batchOf({ work = (_id, _task) => {}, options = (_id) => ({}), ...settings } = {}) {
  const root = settings.root ?? join(tempDir(), "batch");
  const calls = [];
  const outcomes = [];
  const sprint = (id) => ({
    contract,
    generator: {
      generate: async (task) => {
        calls.push(id);
        return { output: (await work(id, task)) ?? `report on ${id}` };
      },
    },
    evaluator: check((output) => output !== "bad"),
    retry: { retries: 0 },
    ...options(id),
  });
  const run = (items, more = {}) =>
    runBatch(items, { id: (id) => id, sprint, onResult: (each) => outcomes.push(each), ...settings, root, ...more });
  return { root, calls, outcomes, sprint, run };
}

export async function itemsIn(root) {
  const items = [];
  for await (const item of readBatch(root)) items.push(item);
  return items;
}

export const linesOf = (path) => (existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : []);

export const allTextIn = (dir) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8"))
    .join("\n");

export function gate() {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
