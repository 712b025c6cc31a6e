import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, check, runBatch, runSprint, StepError } from "harness-kit";
import { runProject } from "harness-kit/project";
import { PNG } from "pngjs";

export const contract = {
  objective: "Build the pricing page for the spring launch",
  criteria: [
    { id: "plans", description: "All three plans are shown with their prices" },
    { id: "phone", description: "Nothing overflows on a phone" },
    { id: "contrast", description: "Text meets WCAG AA contrast" },
    { id: "design", description: "The design feels deliberate", minScore: 0.7 },
  ],
  constraints: ["Use no framework"],
};

const FAILING = [["phone", "contrast", "design"], ["plans", "design"], []];
const EVIDENCE = {
  plans: ["The Team plan has no price.", "Put $49 back in the Team card."],
  phone: ["table.plans is 212px wider than a 375px screen.", "Stack the plans below 40rem."],
  contrast: ["The small print is 2.8:1 against its background.", "Darken it to at least 4.5:1."],
  design: ["Three identical cards, with nothing to lead the eye.", "Make one plan stand out."],
};

export function picture() {
  const png = new PNG({ width: 240, height: 120 });
  png.data.fill(Buffer.from([200, 215, 240, 255]));
  return PNG.sync.write(png);
}

/** Three scripted attempts, with a retry, a reset, a regression, a screenshot and a person's guidance. */
export async function eventfulSprint(workDir, onEvent) {
  let hasBroken = false;
  const options = {
    workDir,
    contract,
    onEvent,
    limits: { maxAttempts: 2 },
    onExhausted: "ask",
    retry: { minTimeoutMs: 0 },
    generator: {
      generate: async ({ attempt, outputDir, note, checkpoint, recordReset, recordUsage }) => {
        if (!hasBroken) {
          hasBroken = true;
          throw new StepError("The API is overloaded.", { code: "rate-limit" });
        }
        recordUsage({
          inputTokens: 1000,
          outputTokens: 100,
          costUsd: [0.62, 0.35, 0.21][attempt - 1],
          model: "scripted",
        });
        if (attempt === 1) {
          note("A table will line the prices up.");
          await checkpoint({ completed: ["Markup"], decisions: [{ decision: "Plain CSS", reason: "no framework" }] });
          await recordReset({ reason: "The context passed 100,000 tokens.", changed: ["index.html"] });
        }
        const team = attempt === 2 ? "Team" : "Team, $49";
        const list = attempt === 1 ? "table" : "ul";
        writeFileSync(
          join(outputDir, "index.html"),
          `<h1>Pricing</h1>\n<${list} class="plans">\n${team}\n</${list}>\n`,
        );
        return { output: { draft: attempt }, plan: "Markup first, then styles." };
      },
    },
    evaluator: {
      evaluate: async ({ output: { draft }, criteria, evidenceDir, recordUsage }) => {
        recordUsage({ inputTokens: 500, outputTokens: 50, costUsd: 0.14 });
        writeFileSync(join(evidenceDir, "phone.png"), picture());
        return criteria.map(({ id }) => {
          const fails = FAILING[draft - 1].includes(id);
          return {
            criterionId: id,
            status: fails ? "fail" : "pass",
            ...(fails && { evidence: EVIDENCE[id][0], fix: EVIDENCE[id][1] }),
            ...(id === "design" && { score: [0.42, 0.61, 0.83][draft - 1] }),
            ...(id === "phone" && { attachments: ["phone.png"] }),
          };
        });
      },
    },
  };
  await runSprint(options);
  await answerSprint(workDir, { decision: "retry", by: "on-call", note: "Highlight the Team plan." });
  return runSprint(options);
}

/** Item n scores higher as n grows. Of every five, the last waits for a person. */
export function driftingBatch(root, size) {
  return runBatch(Array(size).keys(), {
    root,
    id: (n) => `call-${n}`,
    sprint: (n) => ({
      contract: { objective: `Report on call ${n}`, criteria: [{ id: "true", description: "It is true to the call" }] },
      generator: {
        generate: async ({ recordUsage }) => {
          recordUsage({ costUsd: 0.03 });
          return { output: `Report ${n}` };
        },
      },
      evaluator: {
        evaluate: async ({ recordUsage }) => {
          recordUsage({ costUsd: 0.01 });
          const verdict = n % 5 === 4 ? { status: "fail", evidence: "The total is invented." } : { status: "pass" };
          return [{ criterionId: "true", score: 0.5 + (0.4 * n) / size, ...verdict }];
        },
      },
      limits: { maxAttempts: 1 },
      onExhausted: "ask",
    }),
  });
}

/** Three features: the second needs another attempt, and the third never passes. */
export function smallProject(dir, more = {}) {
  mkdirSync(dir, { recursive: true });
  const features = ["Add a book", "Search by title", "Export to CSV"].map((description) => ({
    description,
    steps: [],
    passes: false,
  }));
  if (!existsSync(join(dir, "feature_list.json"))) {
    writeFileSync(join(dir, "feature_list.json"), JSON.stringify(features, null, 2));
  }
  return runProject({
    dir,
    generator: {
      generate: async ({ contract, attempt, outputDir, recordUsage }) => {
        recordUsage({ costUsd: 0.5 });
        const { description } = features.find((one) => contract.objective.includes(one.description));
        const isReady = description === "Add a book" || (description === "Search by title" && attempt > 1);
        appendFileSync(join(outputDir, "app.txt"), `${isReady ? description : "a stub"}\n`);
        return { output: "" };
      },
    },
    evaluator: {
      evaluate: async ({ criteria, outputDir }) => {
        const built = readFileSync(join(outputDir, "app.txt"), "utf8").trim().split("\n");
        return criteria.map(({ id, description }) => ({
          criterionId: id,
          ...(built.some((line) => description.includes(line))
            ? { status: "pass" }
            : { status: "fail", evidence: "It is a stub." }),
        }));
      },
    },
    limits: { maxAttempts: 2 },
    ...more,
  });
}

/** Every file below `dir` with its content, to show that reading changed nothing. */
export function contentsOf(dir) {
  const names = readdirSync(dir, { recursive: true }).sort();
  return names.map((name) => [name, statSync(join(dir, name)).isFile() && readFileSync(join(dir, name), "base64")]);
}

/** The options of a sprint for data, whose generator breaks at once, so that it waits with no attempt. */
export const brokenBeforeAnyAttempt = () => ({
  contract: { objective: "Give the total", criteria: [{ id: "total", description: "The total is 12" }] },
  generator: {
    outputShape: { json: { type: "object", properties: { total: { type: "number" } }, required: ["total"] } },
    generate: async () => {
      throw new StepError("No reply fits the schema.", { retryable: false });
    },
  },
  evaluator: check(({ total }) => total === 12),
  onExhausted: "ask",
});
