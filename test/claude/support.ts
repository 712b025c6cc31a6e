import { runSprint } from "harness-kit";
import { mockClaude } from "harness-kit/testing";
import { onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";

/** A mock that is closed when the test ends. */
export async function startClaude(...args: Parameters<typeof mockClaude>) {
  const claude = await mockClaude(...args);
  onTestFinished(claude.close);
  return claude;
}

export const criteria = [{ id: "good", description: "It is good work" }];
export const contract = { objective: "Do the work", criteria };

export const always = (status) => ({
  evaluate: async ({ criteria }) => criteria.map(({ id }) => ({ criterionId: id, status, evidence: "Seen" })),
});

/** A sprint that passes any output and retries nothing, unless told otherwise. */
export const sprint = (options) =>
  runSprint({ workDir: tempDir(), contract, evaluator: always("pass"), retry: { retries: 0 }, ...options });

export const verdict = (item = {}) => ({
  json: { items: [{ criterionId: "good", evidence: "I looked", quotes: [], status: "pass", fix: "", ...item }] },
});

/** A reply that calls one tool. */
export const call = (name, input = {}, more = {}) => ({ toolCalls: [{ name, input }], ...more });

export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
export const PDF = Buffer.from("%PDF-1.4\n%%EOF\n");
