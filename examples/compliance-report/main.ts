// Checks a compliance report on a made-up sales call. Run: npx tsx examples/compliance-report/main.ts [workDir]
import { readFile } from "node:fs/promises";
import { check, mapOutput, route, runSprint, stages } from "harness-kit";
import { schema, text } from "harness-kit/evaluators";
import { progress } from "harness-kit/observe";
import { Report, RULES } from "./report.js";
import { scriptedGenerator } from "./scripted-generator.js";

const transcript = await readFile(new URL("transcript.txt", import.meta.url), "utf8");

console.log("The generator is scripted: it gives two reports written in advance. The checks are real.");

const result = await runSprint({
  workDir: process.argv[2] ?? "work/compliance-report",
  // A corrected transcript must not inherit the old verdict.
  fingerprint: transcript,
  contract: {
    objective: `Report whether the agent on this sales call kept these rules: ${JSON.stringify(RULES)}`,
    criteria: [
      { id: "shape", description: "The report fits the schema." },
      { id: "coverage", description: "Every rule has a finding." },
      { id: "quotes", description: "Every quote is in the transcript, word for word." },
      { id: "verdict", description: "The call is marked compliant exactly when every rule was kept." },
      { id: "summary", description: "The summary has 20 to 80 words and no placeholders." },
    ],
  },
  // With a key: claudeGenerator({ sources: { transcript }, schema: Report }), from harness-kit/claude.
  generator: scriptedGenerator,
  // Whether each finding is right takes judgement: add a criterion, and claudeJudge as a last stage.
  evaluator: stages<Report>(
    route({ shape: schema(Report) }),
    route({
      coverage: check(({ findings }: Report) => {
        const missing = Object.keys(RULES).filter((rule) => !findings.some((finding) => finding.rule === rule));
        return missing.length === 0 || `There is no finding for ${missing.join(", ")}.`;
      }),
      quotes: check(({ findings }: Report) => {
        const invented = findings.filter(({ quote }) => !transcript.includes(quote));
        return invented.length === 0 || invented.map(({ quote }) => `Nobody said "${quote}".`).join("\n");
      }),
      verdict: check(({ compliant, findings }: Report) => {
        const allKept = findings.every(({ kept }) => kept);
        return compliant === allKept || `The findings say that compliant is ${allKept}.`;
      }),
      summary: mapOutput(({ summary }: Report) => summary, text({ words: { min: 20, max: 80 }, noPlaceholders: true })),
    }),
  ),
  onEvent: progress(),
});

if (result.status === "passed") console.log(`\n${result.output.summary}`);
else process.exitCode = 1;
console.log(`\nThe reviews are in ${result.workDir}`);
