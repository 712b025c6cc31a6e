import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, runSprint } from "harness-kit";
import { formatStatus, progress, readStatus, writeReport } from "harness-kit/observe";
import { serveReview } from "harness-kit/review";
import { expect, onTestFinished, test } from "vitest";
import { nextSteps } from "../../src/cli/next-steps.js";
import { tempDir } from "../support/temp.js";
import { brokenBeforeAnyAttempt } from "./support.js";

const contract = { objective: "Write a note", criteria: [{ id: "kind", description: "It is kind" }] };

async function shownWhile(run) {
  let shown = "";
  await run(progress({ stream: { write: (text) => (shown += text) } }));
  return shown;
}

async function reportOn(dir) {
  const out = join(tempDir(), "report.html");
  await writeReport(dir, { out });
  return readFileSync(out, "utf8");
}

test("an attempt that changed nothing is shown as such", async () => {
  const workDir = tempDir();
  const generator = { generate: async () => ({ output: "Go away." }) };
  const options = { workDir, contract, generator, evaluator: check(() => "It is rude."), limits: { maxAttempts: 2 } };
  const shown = await shownWhile((onEvent) => runSprint({ ...options, onEvent }));
  expect(shown).toMatch(/^Attempt 2\/2: .*\n {2}Nothing had changed since attempt 1/m);
  expect(formatStatus(await readStatus(workDir))).toContain("Nothing had changed since attempt 1");
  expect(await reportOn(workDir)).toContain("same as attempt 1");
});

test("a pass whose files were changed shows its withdrawn review, and how to go on", async () => {
  const [workDir, outputDir] = [tempDir(), tempDir()];
  const note = join(outputDir, "note.txt");
  const generate = async () => {
    writeFileSync(note, "Welcome.");
    return { output: "Written." };
  };
  const evaluator = check(() => readFileSync(note, "utf8") === "Welcome." || "It is rude.");
  const options = { workDir, outputDir, contract, generator: { generate }, evaluator };
  await runSprint(options);
  writeFileSync(note, "Go away.");

  const shown = await shownWhile((onEvent) => runSprint({ ...options, onEvent }));
  expect(shown).toMatch(/^The files have changed since attempt 1 was reviewed.*^Failed: its files were changed/ms);
  expect(await reportOn(workDir)).toContain("so that review is withdrawn");
  expect(nextSteps(await readStatus(workDir), undefined)[0].why).toContain("To have the files reviewed again");

  const server = await serveReview(workDir, { port: 0 });
  onTestFinished(server.close);
  const page = async () => (await fetch(server.url)).text();
  await expect.poll(page).toContain("<ins>+Go away.</ins>");
  expect(await page()).not.toContain("--ask");
});

test("a sprint that broke before any attempt says why, and offers only answers that it takes", async () => {
  const workDir = tempDir();
  const shown = await shownWhile((onEvent) => runSprint({ ...brokenBeforeAnyAttempt(), workDir, onEvent }));
  expect(shown).toMatch(/^Paused: it is waiting for a person, because the generator broke.*\n {2}No reply fits/m);
  const status = await readStatus(workDir);
  expect(status).toMatchObject({ attempts: 0, answers: ["edit", "reject", "retry"], takesJson: true });
  const commands = nextSteps(status, undefined).map(({ command }) => command.split(`${workDir} `)[1]);
  expect(commands.slice(0, 3)).toEqual(["edit --output FILE", "accept --output FILE", "reject"]);
  expect(await reportOn(workDir)).not.toContain(`${workDir} accept`);
});
