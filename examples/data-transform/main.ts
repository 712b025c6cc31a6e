// Turns a log of payments into a balance for each account. Run: npx tsx examples/data-transform/main.ts [workDir]
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { check, route, runSprint, stages } from "harness-kit";
import { file, jsonSchema } from "harness-kit/evaluators";
import { commandGenerator } from "harness-kit/generators";
import { progress } from "harness-kit/observe";

const here = fileURLToPath(new URL(".", import.meta.url));
const payments = await readFile(join(here, "payments.jsonl"), "utf8");
/** From the bank's statement, so that the check does not depend on the transform that it checks. */
const STATEMENT_CENTS = 12_530;

const balancesSchema = {
  type: "array",
  minItems: 1,
  items: {
    type: "object",
    properties: {
      account: { type: "string", pattern: "^[A-Z]-\\d{3}$" },
      balance: { type: "number", multipleOf: 0.01 },
    },
    required: ["account", "balance"],
    additionalProperties: false,
  },
};

const reconciles = check((balances: { balance: number }[]) => {
  const cents = balances.reduce((sum, { balance }) => sum + Math.round(balance * 100), 0);
  return (
    cents === STATEMENT_CENTS || `The balances add up to ${cents} cents, and the statement says ${STATEMENT_CENTS}.`
  );
});

console.log("The generator is a rule-based script that repairs what each review names. It is not a model.");

const result = await runSprint({
  workDir: process.argv[2] ?? "work/data-transform",
  contract: {
    objective: "Write balances.json: a list of { account, balance }, from the log of payments.",
    criteria: [
      { id: "shape", description: "Accounts look like A-100, and balances are whole cents." },
      { id: "total", description: "The balances add up to the bank's statement." },
    ],
  },
  // An agent program fits here too: see docs/agent-programs.md.
  generator: commandGenerator("node", [join(here, "transform.mjs")], { input: "json", sources: { payments } }),
  evaluator: stages(
    route({ shape: file("balances.json", jsonSchema(balancesSchema)) }),
    route({ total: file("balances.json", reconciles) }),
  ),
  limits: { maxAttempts: 4 },
  onEvent: progress(),
});

if (result.status === "passed") console.log(`\nThe balances are in ${join(result.outputDir, "balances.json")}`);
else process.exitCode = 1;
