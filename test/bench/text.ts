// Whether the time of a text check grows no faster than the text, and what the time limit adds to a schema check.
import { tmpdir } from "node:os";
import type { Evaluator } from "harness-kit";
import { jsonSchema, text } from "harness-kit/evaluators";

const TARGET = 1.3;
const SECTION =
  "## Hours\n\nOur **well-lit** café sells [fresh bread](https://example.com/a) daily. It’s rarely full.\n\n- One\n- Two\n\n";

/** Processor time, which other programs disturb less than they do the clock. */
async function msPerCheck<Output>(evaluator: Evaluator<Output>, output: Output, runs: number): Promise<number> {
  const criteria = [{ id: "c", description: "It is right" }];
  const submission = { output, criteria, evidenceDir: tmpdir(), signal: new AbortController().signal };
  let before = process.cpuUsage();
  // The first half warms up.
  for (let run = 0; run < 2 * runs; run++) {
    if (run === runs) before = process.cpuUsage();
    const [item] = await evaluator.evaluate(submission as never);
    if (item?.status !== "pass") throw new Error(item?.evidence);
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / runs;
}

console.log(`| ms per 10 KB | 10 KB | 1 MB | 4 MB | 4 MB to 1 MB | at most ${TARGET} |\n|---|---|---|---|---|---|`);
for (const [title, rules] of [
  ["three banned phrases", { mustNotContain: ["risk-free", "guaranteed returns", "secret"] }],
  ["words, sentences and headings", { words: { min: 1 }, sentences: { min: 1 }, headings: ["Hours"] }],
] as const) {
  const evaluator = text(rules as never);
  const small = await msPerCheck(evaluator, SECTION.repeat(1e4 / SECTION.length), 200);
  const medium = (await msPerCheck(evaluator, SECTION.repeat(1e6 / SECTION.length), 2)) / 100;
  const large = (await msPerCheck(evaluator, SECTION.repeat(4e6 / SECTION.length), 1)) / 400;
  const cells = [small, medium, large, large / medium].map((value) => value.toFixed(2));
  console.log(`| ${title} | ${cells.join(" | ")} | ${large / medium <= TARGET ? "met" : "missed"} |`);
}

console.log("\n| jsonSchema on a short string | ms per check |\n|---|---|");
for (const [title, schema] of [
  ["no pattern", { type: "string" }],
  ["a pattern that cannot take long", { pattern: "^[a-z]+-\\d+$" }],
  ["a pattern that needs the timer", { pattern: "^[a-z]+(-\\d+)*$" }],
] as const) {
  console.log(`| ${title} | ${(await msPerCheck(jsonSchema(schema), "abc-12", 3000)).toFixed(3)} |`);
}
