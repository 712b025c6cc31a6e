import { answerSprint, check, evaluate, readSprint, regrade, runSprint } from "harness-kit";
import { modelAgent, modelGenerator } from "harness-kit/generators";
import { calibrate, casesFromAnswers } from "harness-kit/testing";
import { expect, it } from "vitest";
import { criteriaOf, sprint, verdicts } from "./helpers.js";

const sources = { invoice: "Total due: 41.20", scan: new TextEncoder().encode("%PDF-1.4\n") };
const criteria = criteriaOf("a");
const hasInvoice = check((_output, submission) => submission.sources?.invoice === sources.invoice);

it("gives the stored sources to readSprint, regrade and calibration", async () => {
  const { workDir } = await runSprint(sprint({ sources }));
  expect((await readSprint(workDir)).sources).toEqual(sources);
  const evaluator = verdicts({ a: "pass" });
  await regrade(workDir, { evaluator });
  expect(evaluator.submissions[0].sources).toEqual(sources);
  await answerSprint(workDir, { decision: "confirm" });
  const { cases } = await casesFromAnswers([workDir]);
  expect((await calibrate(hasInvoice, { criteria, cases })).disagreements).toEqual([]);
});

it("takes sources in evaluate", async () => {
  expect((await evaluate(hasInvoice, { criteria, output: "x", sources })).passed).toBe(true);
});

it.each([modelGenerator, modelAgent])("shows them, fenced, to a built-in generator: %#", async (factory) => {
  const requests = [];
  const reply = async (request) => {
    requests.push(request);
    return { text: "Done." };
  };
  await runSprint(
    sprint({ sources, generator: factory({ model: Object.assign(reply, { accepts: ["tools", "pdfs"] }) }) }),
  );
  expect(JSON.stringify(requests[0])).toMatch(/name=\\"invoice\\">\\nTotal due: 41\.20\\n<\/source/);
  expect(JSON.stringify(requests[0])).toContain("application/pdf");
});
