// The labelled sets: which half of each is held out, and how a judge is asked about it.
import { readFileSync } from "node:fs";
import { grounded } from "harness-kit/evaluators";

export const linesOf = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const numberOf = (name) => Number(name.split("-").at(-1));

/** Rows that share a source stay in one half. The sample has only even numbers for documents. */
export const heldOut = {
  summedits: ({ doc }) => numberOf(doc) % 4 === 2,
  storysumm: ({ doc }) => numberOf(doc) % 4 === 2,
  begin: (_, index) => index >= 100,
  llmbar: ({ pair }) => numberOf(pair) % 2 === 1,
  // The first 32 of the odd rows chose how a field is asked about.
  receipts: (_, index) => index % 2 === 1 && index > 64,
};

/** A model wrote these criteria, with no sight of the code, and none shaped it. */
export const WORDINGS = JSON.parse(readFileSync(new URL("wordings.json", import.meta.url), "utf8"));
const wordingsFor = (work) => WORDINGS.support.slice(0, 3).map((wording) => wording.replaceAll("{work}", work));

export const SETS = {
  summedits: { sourceKey: "source", outputOf: (row) => row.summary, wordings: wordingsFor("summary") },
  storysumm: { sourceKey: "source", outputOf: (row) => row.sentences.join(" "), wordings: wordingsFor("summary") },
  begin: { sourceKey: "source", outputOf: (row) => row.reply, wordings: wordingsFor("reply") },
  llmbar: {
    sourceKey: "instruction",
    outputOf: (row) => row.output,
    // A model wrote these too.
    wordings: [
      "The output does what the instruction asked for.",
      "Pass if the response follows the instruction accurately and completely, otherwise fail.",
      "Does the output actually carry out the task it was given?",
    ],
  },
};

const letters = (text) => text.toLowerCase().replace(/[^\p{L}\d]/gu, "");

/** One company's name may hold the other's, and a date may be spelled in any way that has the day first, with a time or without. */
export async function isRightReceipt(output, row) {
  if (!output) return false;
  const [given, labelled] = [letters(output.company), letters(row.company)];
  const submission = { output: { date: row.date }, criteria: [{ id: "date" }], sources: { given: output.date } };
  const [date] = await grounded({ locale: "en-MY" }).evaluate(submission as never);
  const isCompany = given !== "" && (given.includes(labelled) || labelled.includes(given));
  return isCompany && date.status === "pass" && output.total === row.total;
}
