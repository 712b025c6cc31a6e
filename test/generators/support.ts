import { check, runSprint } from "harness-kit";
import { tempDir } from "../support/temp.js";

export const contract = { objective: "Write a greeting", criteria: [{ id: "polite", description: "It is polite" }] };

export function sprint(generator, options = {}) {
  const retry = { retries: 2, minTimeoutMs: 1 };
  return runSprint({ workDir: tempDir(), contract, generator, evaluator: check(() => true), retry, ...options });
}
