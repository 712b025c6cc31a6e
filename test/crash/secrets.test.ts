import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, runSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";
import { scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { afterEach, expect, it, vi } from "vitest";
import { secretScrubber } from "../../src/core/secrets.js";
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

it.each(["MAPS_KEY", "CI_TOKEN_READ", "openaiKey", "SIGNING_KEY2", "DB_PASS", "AZURE_PAT"])(
  "%s is a secret",
  (name) => {
    vi.stubEnv(name, "dummy-value-0123456789");
    expect(secretScrubber()("a dummy-value-0123456789 b")).toBe("a [redacted] b");
  },
);

it("the password in an address is a secret, and the path of a key is not", () => {
  vi.stubEnv("DATABASE_URL", "postgres://app:dummy-value-0123456789@db/app");
  vi.stubEnv("SSH_KEY_PATH", "/home/someone/key");
  vi.stubEnv("KEYBOARD_LAYOUT", "international");
  expect(secretScrubber()("app:dummy-value-0123456789@db /home/someone/key international")).toBe(
    "app:[redacted]@db /home/someone/key international",
  );
});

it("attachments are redacted in any encoding, named or not, and pictures are left as they are", async () => {
  vi.stubEnv("MAPS_KEY", "dummy-value-0123456789");
  const picture = Buffer.from("\x89PNG\0 Jane Roe", "latin1");
  const evaluate = async ({ evidenceDir, criteria }) => {
    writeFileSync(join(evidenceDir, "long.log"), `${"A line of the log.\n".repeat(500_000)}Jane Roe`);
    writeFileSync(join(evidenceDir, "old.log"), "caf\xe9 dummy-value-0123456789", "latin1");
    writeFileSync(join(evidenceDir, "shot.png"), picture);
    return criteria.map(({ id }) => ({ criterionId: id, status: "pass", attachments: ["long.log"] }));
  };
  const redact = (text) => text.replaceAll("Jane Roe", "[name]");
  const { workDir } = await runSprint({
    ...sprintIn(),
    generator: scriptedGenerator(["one"]),
    evaluator: { evaluate },
    redact,
  });
  const [long, old, shot] = ["long.log", "old.log", "shot.png"].map((name) =>
    readFileSync(join(workDir, "evidence/01", name)),
  );
  expect([long.length, long.subarray(-11).toString()]).toEqual([19 * 500_000 + 6, "log.\n[name]"]);
  expect([old.toString("latin1"), shot]).toEqual(["caf\xe9 [redacted]", picture]);
});

it("no API key reaches a child's environment", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "dummy-value-0123456789");
  const generator = commandGenerator(process.execPath, ["-p", "Object.keys(process.env).join(' ')"]);
  const { output } = await runSprint({ ...sprintIn(), generator, evaluator: scriptedEvaluator(["pass"]) });
  expect(output).toMatch(/\bPATH\b/i);
  expect(output).not.toContain("ANTHROPIC_API_KEY");
});
