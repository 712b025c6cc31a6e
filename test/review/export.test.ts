import { answerSprint, purgeSprint } from "harness-kit";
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
  expect(JSON.parse((await exported(root, { format: "jsonl" })).split("\n")[0]).output).toBe(texts[0]);
});
