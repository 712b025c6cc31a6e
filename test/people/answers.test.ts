import { cpSync, existsSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, check, readSprint, regrade, runSprint } from "harness-kit";
import { memoryStore } from "harness-kit/stores";
import { casesFromAnswers } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { SnapshotStore } from "../../src/workspace/copies/store.js";
import { criteriaOf, drafts, eventsIn, filesIn, read, sprint, verdicts } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";
import { git, write } from "../workspace/support.js";

const asks = { limits: { maxAttempts: 1 }, onExhausted: "ask" };
const isMine = check((output) => output === "mine");
const writesDraft = () =>
  drafts(({ outputDir, attempt }) => writeFileSync(join(outputDir, "a.txt"), `file ${attempt}`));
const fileIsMine = check((_output, { outputDir }) => read(outputDir, "a.txt") === "mine");

async function waiting(more) {
  const options = sprint({ evaluator: isMine, ...asks, ...more });
  const { reason, outputDir } = await runSprint(options);
  expect(reason).toBe("needs-human");
  return { options, workDir: options.workDir, outputDir };
}

describe("a person's version", () => {
  it("is what accept gives out, and only it is labelled a pass", async () => {
    const { options, workDir } = await waiting();
    await answerSprint(workDir, { decision: "accept", output: "corrected", by: "reviewer" });
    expect(read(workDir, "result.json")).toBe('"corrected"\n');
    expect(await runSprint(options)).toMatchObject({ status: "accepted", output: "corrected", editedBy: "reviewer" });
    const outputs = (await eventsIn(workDir)).flatMap(({ output, by }) => (output ? [[output, by]] : []));
    expect(outputs).toEqual([
      ["draft 1", undefined],
      ["corrected", "reviewer"],
    ]);
    expect(await casesFromAnswers([workDir])).toMatchObject({
      cases: [{ id: workDir, output: "corrected", expected: { a: "pass" } }],
      unlabelled: [{ case: { output: "draft 1" } }],
    });
  });

  it.each(["a directory", "memory"])(
    "is reviewed with no generation, and waits again until it passes, in %s",
    async (where) => {
      const stored = where === "memory" && { store: memoryStore(), id: "one" };
      const { options, workDir } = await waiting(stored && { ...stored, workDir: undefined });
      expect((await answerSprint(stored || workDir, { decision: "edit", output: "nearly" })).status).toBe("ready");
      // Even with attempts to spare, and told not to wait.
      const roomy = { ...options, limits: { maxAttempts: 9 }, onExhausted: "fail" };
      expect(await runSprint(roomy)).toMatchObject({ reason: "needs-human", output: "nearly", review: { attempt: 2 } });
      await answerSprint(stored || workDir, { decision: "edit", output: "mine", by: "reviewer" });
      expect(await runSprint(roomy)).toMatchObject({ status: "passed", output: "mine", editedBy: "reviewer" });
      expect(options.generator.tasks).toHaveLength(1);
    },
  );

  it.each(["its own directory", "a repository"])("can be edited files, in %s", async (where) => {
    const repository = where === "a repository" ? tempDir() : undefined;
    if (repository) {
      write(repository, "a.txt", "first");
      git(repository, "init");
      git(repository, "add", ".");
      git(repository, "commit", "-m", "Start");
    }
    const { options, workDir, outputDir } = await waiting({
      generator: writesDraft(),
      evaluator: fileIsMine,
      outputDir: repository,
    });
    await expect(answerSprint(workDir, { decision: "edit" })).rejects.toThrow("nothing was edited");
    writeFileSync(join(outputDir, "a.txt"), "mine");
    await answerSprint(workDir, { decision: "edit" });
    await runSprint({ ...options, signal: AbortSignal.abort() });
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: "draft 1", bestAttempt: 2 });
    expect([read(outputDir, "a.txt"), options.generator.tasks.length]).toEqual(["mine", 1]);
    expect((await regrade(workDir, { evaluator: fileIsMine })).passed).toBe(true);
  });

  it("that is null takes the place of the draft in result.json", async () => {
    const { workDir } = await waiting();
    await answerSprint(workDir, { decision: "accept", output: null });
    expect(read(workDir, "result.json")).toBe("null\n");
  });

  it("is not seen in files that version 0.1 saved along with .git", async () => {
    const [workDir, outputDir] = [tempDir(), tempDir()];
    const store = new SnapshotStore(join(workDir, ".snapshots"));
    const snapshot = async () => {
      await store.prepare();
      return store.addJson([
        { path: ".git", kind: "directory", mode: 0o755 },
        { path: "a.txt", kind: "link", target: "b.txt" },
      ]);
    };
    symlinkSync("b.txt", join(outputDir, "a.txt"));
    await waiting({ workDir, outputDir, workspace: { snapshot, restore: async () => {} } });
    await expect(answerSprint(workDir, { decision: "edit" })).rejects.toThrow("nothing was edited");
    expect((await answerSprint(workDir, { decision: "accept" })).editedBy).toBeUndefined();
  });

  it("of the files is the one that accept keeps", async () => {
    const { options, workDir, outputDir } = await waiting({ generator: writesDraft() });
    writeFileSync(join(outputDir, "a.txt"), "mine");
    await answerSprint(workDir, { decision: "accept" });
    rmSync(outputDir, { recursive: true });
    await runSprint(options);
    expect(read(outputDir, "a.txt")).toBe("mine");
    expect((await casesFromAnswers([workDir])).cases).toMatchObject([{ files: { "a.txt": "mine" } }]);
  });
});

describe("an edit to result.json", () => {
  it.each(["accept", "edit"])("outlasts another run, and %s takes it up", async (decision) => {
    const { options, workDir } = await waiting();
    writeFileSync(join(workDir, "result.json"), '\ufeff"mine"\r\n');
    await runSprint(options);
    await answerSprint(workDir, { decision });
    expect(await runSprint(options)).toMatchObject({
      status: decision === "edit" ? "passed" : "accepted",
      output: "mine",
    });
  });

  it.each([
    ["counts", 60_000, "draft 1"],
    ["is a crash's leftover if the file is older than the ending", -60_000, "draft 2"],
  ])("back to the earlier text %s", async (_name, ageMs, output) => {
    const { options, workDir } = await waiting({
      criteria: criteriaOf("a", "b"),
      evaluator: verdicts({ a: "fail", b: "fail" }, { a: "pass", b: "fail" }),
    });
    await answerSprint(workDir, { decision: "retry" });
    await runSprint(options);
    const [path, time] = [join(workDir, "result.json"), new Date(Date.now() + ageMs)];
    writeFileSync(path, '"draft 1"\n');
    utimesSync(path, time, time);
    expect((await answerSprint(workDir, { decision: "accept" })).output).toBe(output);
  });

  it("that broke the JSON stops the answer, and stays", async () => {
    const { workDir } = await waiting();
    writeFileSync(join(workDir, "result.json"), '"a "quoted" word"');
    await expect(answerSprint(workDir, { decision: "accept" })).rejects.toMatchObject({ code: "INVALID_FILE" });
    expect([read(workDir, "result.json"), (await readSprint(workDir)).reason]).toEqual([
      '"a "quoted" word"',
      "needs-human",
    ]);
  });

  it.each([{ decision: "retry" }, { decision: "reject" }, { decision: "accept", output: "other" }])(
    "is set aside and reported by %o",
    async (answer) => {
      const { workDir } = await waiting();
      writeFileSync(join(workDir, "result.json"), '"mine"');
      const { kept, output } = await answerSprint(workDir, answer);
      expect([read(kept[0].path, "result.json"), JSON.parse(read(workDir, "result.json"))]).toEqual(['"mine"', output]);
    },
  );

  it("after a pass is set aside too, but mere reformatting is not", async () => {
    const options = sprint();
    await runSprint(options);
    writeFileSync(join(options.workDir, "result.json"), '  "draft 1"');
    expect((await runSprint(options)).kept).toBeUndefined();
    writeFileSync(join(options.workDir, "result.json"), '"mine"');
    const { kept } = await runSprint(options);
    expect([read(kept[0].path, "result.json"), read(options.workDir, "result.json")]).toEqual([
      '"mine"',
      '"draft 1"\n',
    ]);
  });
});

it("a retry starts from the output, review and files that were shown, and notes add up", async () => {
  const found = [];
  const generator = drafts(({ outputDir, attempt }) => {
    found.push(existsSync(join(outputDir, "a.txt")) && read(outputDir, "a.txt"));
    writeFileSync(join(outputDir, "a.txt"), `file ${attempt}`);
  });
  const evaluator = verdicts({ a: "pass", b: "fail" }, { a: "fail", b: "fail" });
  const { options, workDir } = await waiting({
    generator,
    evaluator,
    criteria: criteriaOf("a", "b"),
    limits: { maxAttempts: 2 },
  });
  for (const note of ["In euros", "Shorter"]) {
    await answerSprint(workDir, { decision: "retry", note });
    await runSprint(options);
  }
  expect(found).toEqual([false, "file 1", "file 1", "file 1"]);
  expect(generator.tasks[3]).toMatchObject({
    guidance: "In euros\n\nShorter",
    previous: { output: "draft 1", review: { attempt: 1 } },
    handoff: { remaining: [expect.stringContaining("satisfies b")] },
  });
});

it("a pass can be confirmed or overturned, and marks label just what they name", async () => {
  const options = sprint({ criteria: criteriaOf("a", "b", "c"), evaluator: check(() => true) });
  const { workDir } = options;
  await runSprint(options);
  await expect(answerSprint(workDir, { decision: "retry" })).rejects.toMatchObject({ code: "WRONG_STATUS" });
  await expect(answerSprint(workDir, { decision: "reject", marks: { d: "wrong" } })).rejects.toThrow('"d"');
  expect((await answerSprint(workDir, { decision: "confirm" })).status).toBe("passed");
  const { answer } = await answerSprint(workDir, { decision: "reject", marks: { a: "wrong", b: "right" } });
  expect(answer.overturned).toBe(true);
  expect(await runSprint(options)).toMatchObject({ status: "failed", reason: "rejected" });
  expect((await casesFromAnswers([workDir])).cases.map(({ expected }) => expected)).toEqual([{ a: "fail", b: "pass" }]);
});

it("marks stay with the attempt that was shown, and an answer to an older view is refused", async () => {
  const { options, workDir } = await waiting({
    criteria: criteriaOf("a", "b"),
    evaluator: verdicts({ a: "fail", b: "fail" }, { a: "pass", b: "fail" }),
  });
  const { seq } = await readSprint(workDir);
  await answerSprint(workDir, { decision: "retry", marks: { a: "right", b: "wrong" }, by: "first", seq });
  await runSprint(options);
  await expect(answerSprint(workDir, { decision: "accept", seq })).rejects.toThrow("retry by first");
  await answerSprint(workDir, { decision: "accept", marks: { b: "right" } });
  expect((await casesFromAnswers([workDir])).cases.map(({ output, expected }) => [output, expected])).toEqual([
    ["draft 1", { a: "fail", b: "pass" }],
    ["draft 2", { a: "pass", b: "fail" }],
  ]);
});

it("regrade reviews the stored output and files by other criteria, and changes nothing", async () => {
  const options = sprint({ generator: writesDraft() });
  const { workDir, outputDir } = await runSprint(options);
  writeFileSync(join(outputDir, "a.txt"), "changed since");
  const before = filesIn(workDir);
  const evaluator = check((output, { outputDir: copy }) => {
    const found = `${output}, ${read(copy, "a.txt")}`;
    writeFileSync(join(copy, "a.txt"), "spoiled");
    return found;
  });
  expect(await regrade(workDir, { criteria: criteriaOf("new"), evaluator })).toMatchObject({
    passed: false,
    items: [{ criterionId: "new", evidence: "draft 1, file 1" }],
  });
  expect(filesIn(workDir)).toEqual(before);
});

// The fixture stands for directories that users already have. If this fails, fix the code: never remake the fixture.
it("a sprint of format 3 goes on with its guidance, weights, marks and pending edit", async () => {
  const criteria = [{ id: "a", description: "It is the reviewer's", weight: 3 }];
  const options = sprint({ criteria, evaluator: fileIsMine, ...asks });
  cpSync(join(import.meta.dirname, "../fixtures/format-3"), options.workDir, { recursive: true });
  expect(await runSprint(options)).toMatchObject({
    status: "passed",
    output: "mine",
    attempts: 2,
    editedBy: "reviewer",
  });
  const notes = (await eventsIn(options.workDir)).filter(({ type }) => type === "guided").map(({ note }) => note);
  expect(notes).toEqual(["In euros", "Left in the inbox"]);
  expect((await casesFromAnswers([options.workDir])).cases).toMatchObject([
    { output: "draft 1", expected: { a: "fail" } },
  ]);
});
