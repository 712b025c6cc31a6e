// Writes and checks a compliance report on a sales call.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { extname, parse } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { runSprint } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { modelGenerator } from "harness-kit/generators";
import { modelFromName } from "harness-kit/models";
import { progress } from "harness-kit/observe";
import { Report } from "./report.js";
import { contractFor, evaluatorFor } from "./review.js";
import { scriptedGenerator } from "./scripted-generator.js";

const USAGE = `Usage: npx tsx examples/compliance-report/main.ts [TRANSCRIPT.txt] [WORK_DIR] [--model NAME] [--base-url URL]

With no --model, a script reports on a made-up call. NAME is local:FILE.gguf, ollama:NAME, openai:NAME or a Claude model.`;

async function main(): Promise<void> {
  const one = { type: "string" } as const;
  const options = { model: one, "base-url": one, transcript: one, help: { type: "boolean" } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (values.help) return console.log(USAGE);
  const named = values.transcript ?? positionals.find((path) => /^\.[a-z]{2,4}$/.test(extname(path)));
  if (named && !values.model) throw new Error(`A transcript of your own needs a model.\n\n${USAGE}`);
  const file = named ?? fileURLToPath(new URL("transcript.txt", import.meta.url));
  const transcript = readFileSync(file, "utf8");
  if (transcript.trim() === "" || transcript.includes("\0")) throw new Error(`${file} is empty, or is not UTF-8 text.`);

  const model = values.model
    ? (modelFromName(values.model, { baseURL: values["base-url"] }) ?? claudeModel({ model: values.model }))
    : undefined;
  console.log(
    model
      ? `${values.model} writes the report, and judges each finding.`
      : "The generator is scripted: it gives two reports written in advance. The checks are real.",
  );

  // A corrected transcript, or another model, gets a directory of its own and must not inherit the old verdict.
  const job = createHash("sha256").update(`${values.model}\n${transcript}`).digest("hex").slice(0, 8);
  const result = await runSprint({
    workDir: positionals.find((path) => path !== named) ?? `work/compliance-${parse(file).name}-${job}`,
    fingerprint: transcript,
    contract: contractFor(model !== undefined),
    generator: model ? modelGenerator({ model, sources: { transcript }, schema: Report }) : scriptedGenerator,
    evaluator: evaluatorFor(transcript, model),
    limits: { maxAttempts: 6 },
    onEvent: progress(),
  });

  if (result.status === "passed") {
    console.log("");
    for (const { rule, kept, quote } of result.output.findings) {
      console.log(`${kept ? "kept  " : "BROKEN"} ${rule}${quote && `: ${JSON.stringify(quote)}`}`);
    }
    console.log(`\n${result.output.summary}`);
  } else process.exitCode = 1;
  console.log(`\nThe reviews are in ${result.workDir}`);
}

await main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 2;
});
