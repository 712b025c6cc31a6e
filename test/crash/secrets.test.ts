import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, runSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";
import { scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { afterEach, expect, it, vi } from "vitest";
import { sprintIn } from "../testing/support.js";
import { read } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

function everythingIn(workDir) {
  const names = readdirSync(workDir, { recursive: true }).filter((name) => statSync(join(workDir, name)).isFile());
  return names.map((name) => read(workDir, name)).join("\n");
}

/** A sprint that puts `secret` in every text that `redact` is to reach. */
function leaky(secret, more = {}) {
  return {
    ...sprintIn(),
    generator: scriptedGenerator([
      new Error(`401 for ${secret}`),
      { output: "one", note: secret, plan: secret, ...more },
    ]),
    evaluator: scriptedEvaluator([
      new Error(`401 for ${secret}`),
      { a: { status: "fail", evidence: secret, fix: secret }, b: "pass" },
    ]),
    limits: { maxAttempts: 1 },
    onExhausted: "ask",
  };
}

it.each([
  ["one from the environment", "dummy-value-0123456789"],
  ["one known by its shape", "sk-ant-dummy-0123456789"],
])("no API key reaches the work directory: %s", async (_, secret) => {
  vi.stubEnv("OTHER_API_KEY", "dummy-value-0123456789");
  const options = leaky(secret, { checkpoint: { decisions: [{ decision: secret, reason: secret }] } });
  await runSprint({ ...options, handoff: { completed: [secret] }, fingerprint: secret });
  await answerSprint(options.workDir, { decision: "retry", note: secret });
  expect(everythingIn(options.workDir)).toContain("401 for [redacted]");
  expect(everythingIn(options.workDir)).not.toContain(secret);
});

it("redact reaches evidence, fixes, notes, plans and errors before they are written or heard", async () => {
  const [options, events] = [leaky("Jane Roe"), []];
  const redact = (text) => text.replaceAll("Jane Roe", "[name]");
  const result = await runSprint({ ...options, redact, onEvent: (event) => events.push(event) });
  expect(result.review.items[0]).toMatchObject({ evidence: "[name]", fix: "[name]" });
  expect(everythingIn(options.workDir) + JSON.stringify(events)).not.toContain("Jane Roe");
});

it("a redact that throws withholds the text, and the sprint goes on", async () => {
  const options = leaky("Jane Roe");
  const redact = () => {
    throw new Error("broken");
  };
  expect((await runSprint({ ...options, redact })).reason).toBe("needs-human");
  expect(everythingIn(options.workDir)).not.toContain("Jane Roe");
});

it("no API key reaches a child's environment", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "dummy-value-0123456789");
  const generator = commandGenerator(process.execPath, ["-p", "Object.keys(process.env).join(' ')"]);
  const { output } = await runSprint({ ...sprintIn(), generator, evaluator: scriptedEvaluator(["pass"]) });
  expect(output).toMatch(/\bPATH\b/i);
  expect(output).not.toContain("ANTHROPIC_API_KEY");
});
