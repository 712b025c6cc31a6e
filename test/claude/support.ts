import { onTestFinished } from "vitest";
import { mockClaude } from "../../src/testing/mock-claude/index.js";

/** A mock that is closed when the test ends. */
export async function startClaude(...args: Parameters<typeof mockClaude>) {
  const claude = await mockClaude(...args);
  onTestFinished(claude.close);
  return claude;
}
