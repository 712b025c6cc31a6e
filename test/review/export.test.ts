import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { answerSprint, check, purgeSprint, runBatch } from "harness-kit";
import { readStatus } from "harness-kit/observe";
import { exportResults } from "harness-kit/review";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { contentsOf } from "../observe/support.js";
import { tempDir } from "../support/temp.js";
import { callBatch, itemsById, reportOf } from "./calls.js";

async function exported(dir, options) {
  let text = "";
  for await (const piece of exportResults(dir, options)) text += piece;
  return text;
}

const rowsOf = (csv, delimiter = ",") => Papa.parse(csv, { header: true, skipEmptyLines: true, delimiter }).data;

test("a row has the status, each verdict, the text that stands and who decided", async () => {
  const root = tempDir();
  await callBatch(root, 5, { isWrong: (n) => n > 2 });
  const items = await itemsById(root);
  await answerSprint(items["call-1"].workDir, { decision: "reject", by: "Ana", note: "Wrong order" });
  await purgeSprint(items["call-2"].workDir);
  await answerSprint(items["call-3"].workDir, { decision: "accept", by: "Bo", output: 'Zoë said "23",\nin euros' });
  const before = contentsOf(root);
  const csv = await exported(root);
  expect(csv).toMatch(/^\ufeffid,status,reason,amount,notice,output,.*\r\n/);
  expect(rowsOf(csv)).toMatchObject([
    { id: "call-0", status: "passed", amount: "pass", output: reportOf(0), costUsd: "0.02", decidedBy: "evaluator" },
    { status: "failed", reason: "rejected", decidedBy: "Ana", note: "Wrong order" },
    { status: "passed", output: "", problem: "It was purged." },
    { status: "accepted", amount: "fail", output: 'Zoë said "23",\nin euros', decidedBy: "Bo", editedBy: "Bo" },
    { status: "paused", reason: "needs-human", decidedBy: "", findings: expect.stringContaining('"999 euros"') },
  ]);
  expect(rowsOf(await exported(root, { separator: ";" }), ";")).toEqual(rowsOf(csv));
  const lines = (await exported(root, { format: "jsonl" })).trimEnd().split("\n");
  expect(JSON.parse(lines[3])).toMatchObject({ id: "call-3", criteria: { amount: "fail", notice: "pass" } });
  expect(contentsOf(root)).toEqual(before);
});

test("a cell that starts like a formula stays text, and none outgrows a spreadsheet", async () => {
  const root = tempDir();
  const texts = ["=SUM(A1)\nand more", "+1", "-1", "@me", "\t=1", "  =1", "x".repeat(40_000)];
  await callBatch(root, texts.length, { shape: (_, n) => texts[n], id: (n) => `=${n}` });
  const rows = rowsOf(await exported(root));
  expect(rows.slice(0, -1).map(({ id, output }) => [id, output])).toEqual(
    texts.slice(0, -1).map((text, n) => [`'=${n}`, `'${text}`]),
  );
  expect(rows.at(-1).output.length).toBeLessThan(32_767);
  expect(rows.at(-1).output).toContain("8000 characters left out");
  expect(rows.at(-1).problem).toContain("Cut to fit a cell: output");
  expect(JSON.parse((await exported(root, { format: "jsonl" })).split("\n")[0]).output).toBe(texts[0]);
});

function copyBatch(root, items, options = {}) {
  return runBatch(items, {
    root,
    concurrency: 1,
    id: ({ n }) => n,
    fields: ({ city }) => ({ city, status: "new" }),
    sprint: ({ city }) => ({
      contract: { objective: "Copy it", criteria: [{ id: "c", description: "It is copied" }] },
      sources: { city },
      generator: { generate: async ({ sources }) => ({ output: { place: { name: sources.city.length } } }) },
      evaluator: check(() => true),
    }),
    ...options,
  });
}

test("the export has each row of the latest input and no other, in order, beside its fields", async () => {
  const root = tempDir();
  const [oslo, rome, bern] = ["Oslo", "Rome", "Bern"].map((city, index) => ({ n: 10 - index, city }));
  await copyBatch(root, [oslo, rome, bern]);
  const stop = new AbortController();
  const latest = [oslo, { n: 1, city: "Riga" }, { ...rome, city: "Lima" }, oslo];
  await copyBatch(root, latest, { signal: stop.signal, onResult: () => stop.abort() });
  const notes = [];
  expect(rowsOf(await exported(root, { onNote: (note) => notes.push(note) }))).toMatchObject([
    { id: "10", status: "passed", city: "Oslo", "input:status": "new", "place.name": "4" },
    { id: "1", status: "not-reached", city: "Riga" },
    // Its stored pass is of Rome.
    { id: "9", status: "not-reached", city: "Lima", output: "" },
    { id: "10", status: "errored", problem: expect.stringContaining("is repeated") },
  ]);
  expect(notes).toEqual([expect.stringContaining("not reached 2 rows"), expect.stringContaining("1 stored item")]);
  expect(rowsOf(await exported(root, { all: true })).at(-1)).toMatchObject({ id: "8", city: "Bern" });
  expect(await readStatus(root)).toMatchObject({ status: "paused", notReached: 2, unlisted: 1 });
});

test("items that are read one by one hide no earlier ones", async () => {
  const root = tempDir();
  await copyBatch(root, [{ n: 1, city: "Oslo" }]);
  await copyBatch(root, new Set([3, 2].map((n) => ({ n, city: `City ${n}` }))));
  expect(rowsOf(await exported(root)).map(({ city }) => city)).toEqual(["City 3", "City 2", "Oslo"]);
});

test("a purge leaves none of a row's fields, also after another run", async () => {
  const root = tempDir();
  const items = [{ n: 1, city: "Tromsø" }];
  await copyBatch(root, items);
  await purgeSprint((await itemsById(root))[1].workDir);
  const stored = () => readdirSync(root, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
  const holders = () =>
    stored().filter((one) => readFileSync(join(one.parentPath, one.name), "utf8").includes("Tromsø"));
  expect(holders()).toEqual([]);
  await copyBatch(root, items);
  expect(holders()).toEqual([]);
});

test("a pass does not stand when both its criteria and its sources have changed", async () => {
  const root = tempDir();
  const sprintOf = (text) => () => ({
    contract: { objective: "Copy it", criteria: [{ id: "c", description: text }] },
    sources: { text },
    generator: { generate: async () => ({ output: text }) },
    evaluator: check(() => true),
  });
  for (const text of ["One", "Two"]) await runBatch([1], { root, id: (n) => n, sprint: sprintOf(text) });
  expect(rowsOf(await exported(root))).toMatchObject([{ status: "errored" }]);
});

test("a batch with no input list exports what it has", async () => {
  const rows = rowsOf(await exported(fileURLToPath(new URL("../fixtures/batch-1", import.meta.url))));
  expect(rows.map(({ id }) => id)).toEqual(["Changed", "passed/通话", "paused", "purged", "unreadable"]);
});
