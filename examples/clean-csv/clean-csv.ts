import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Generator, runSprint } from "harness-kit";
import { progress } from "harness-kit/observe";
import { evaluatorFor } from "./evaluator.js";
import { ruleBasedGenerator } from "./generator.js";
import { contractFor, type Job, type Output, planJob, readText, schemaFor } from "./job.js";
import { type Options, Refusal } from "./options.js";
import { describeJob, finish } from "./report.js";

const MAX_CELLS_FOR_A_MODEL = 1500;

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

async function generatorOnModel(job: Job, { model: name, baseURL }: Options, cwd: string): Promise<Generator<Output>> {
  if (job.rows.length * job.columns.length > MAX_CELLS_FOR_A_MODEL) {
    throw new Refusal(`A model takes up to ${MAX_CELLS_FOR_A_MODEL} cells, which must fit one reply; try fewer rows.`);
  }
  const [{ claudeModel }, { modelGenerator }, { modelFromName }] = await Promise.all([
    import("harness-kit/claude"),
    import("harness-kit/generators"),
    import("harness-kit/models"),
  ]);
  const fromHere = name?.replace(/^local:(?!hf:|https?:)(.*\.gguf)$/i, (_, path) => `local:${resolve(cwd, path)}`);
  const other = modelFromName(fromHere ?? "", { baseURL });
  if (!other && !process.env.ANTHROPIC_API_KEY) throw new Refusal("Claude needs a key; set ANTHROPIC_API_KEY.");
  const table = job.rows.map(({ line, cells }) => `line ${line}: ${JSON.stringify(cells)}`).join("\n");
  return modelGenerator<Output>({
    model: other ?? claudeModel({ model: name }),
    sources: { table },
    schema: schemaFor(job),
  });
}

/** Runs the job as one sprint, printing as it goes. Paths are relative to `cwd`. */
export async function cleanCsv(options: Options, cwd: string, signal?: AbortSignal) {
  const file = options.file === undefined ? here("orders.csv") : resolve(cwd, options.file);
  console.log(`Reading ${file}`);
  const job = planJob(readText(file), options);
  console.log(describeJob(job));

  const contract = contractFor(job);
  const model = options.model ?? (options.claude ? "Claude" : undefined);
  const generator = model ? await generatorOnModel(job, options, cwd) : ruleBasedGenerator(job);
  console.log(`Generator: ${model ?? "a few rules that repair what each review names (no model)"}`);

  // The same job finds its own directory again, and an edited file or another flag gets a new one.
  const fingerprint = createHash("sha256")
    .update(JSON.stringify([job, contract, options.model ?? options.claude]))
    .digest("hex");
  const parent = options.workDir === undefined ? here("../../work") : resolve(cwd, options.workDir);
  const workDir = join(parent, `${parse(file).name.slice(0, 40)}-${fingerprint.slice(0, 10)}`);
  if (existsSync(workDir)) console.log("This job has run before, so no finished step is repeated.");

  const result = await runSprint({
    workDir,
    fingerprint,
    contract,
    generator,
    evaluator: evaluatorFor(job),
    limits: {
      maxAttempts: 5,
      stallAfter: model ? 2 : 1,
      ...(options.baseURL ? { maxTokens: 500_000 } : { maxCostUsd: 2 }),
    },
    onEvent: progress(),
    signal,
  });
  console.log(`\n${await finish(result, job, contract)}\nWork directory: ${workDir}`);
  return result;
}
