import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Generator, ModelRequest } from "harness-kit";
import { browser, flow } from "harness-kit/browser";
import { modelGenerator } from "harness-kit/generators";
import { modelPlanner, type ProjectOptions } from "harness-kit/project";
import { scriptedModel } from "harness-kit/testing";
import { z } from "zod";
import { FEATURES, INIT_SCRIPT, type Script, SERVER } from "./features.js";

const BATCH_SIZE = 4;
const MAX_CALLS = 20;

function plan({ prompt }: ModelRequest) {
  const left = FEATURES.filter(({ description }) => !prompt.includes(description));
  const features = left
    .slice(0, BATCH_SIZE)
    .map(({ description, steps }) => ({ category: "page", description, steps }));
  return { json: { features, done: left.length <= BATCH_SIZE, initScript: INIT_SCRIPT } };
}

/** It makes three mistakes that real agents make. */
function write(dir: string, { prompt }: ModelRequest) {
  const { name, code } = FEATURES.find(({ description }) =>
    prompt.includes(`## Objective\n\n${description}`),
  ) as Script;
  const files: Record<string, string> = { "server.mjs": SERVER, [`public/${name}.js`]: code };
  if (name === "count" && !prompt.includes("FAILED")) files["public/count.js"] = code.replace(".length", ".length - 1");
  if (name === "blank")
    files["feature_list.json"] = readFileSync(join(dir, "feature_list.json"), "utf8").replaceAll("false", "true");
  if (name === "enter") files["public/title.js"] = "";
  return { json: Object.entries(files).map(([path, text]) => ({ path, text })) };
}

function fileWriter(dir: string): Generator<string> {
  const model = scriptedModel(Array(MAX_CALLS).fill((request: ModelRequest) => write(dir, request)));
  const replies = modelGenerator({ model, schema: z.array(z.object({ path: z.string(), text: z.string() })) });
  return {
    generate: async ({ previous, ...task }) => {
      const { output } = await replies.generate({ ...task, previous: previous && { ...previous, output: [] } });
      for (const { path, text } of output) {
        mkdirSync(dirname(join(task.outputDir, path)), { recursive: true });
        writeFileSync(join(task.outputDir, path), text);
      }
      return { output: "" };
    },
  };
}

export function todoProject(dir: string): ProjectOptions {
  const port = process.env.PORT ?? "4817";
  const url = `http://127.0.0.1:${port}/`;
  // A planned list has no ids, so each feature goes by its position.
  const checks = FEATURES.map(({ works, steps }, index) => [
    String(index + 1),
    flow(async (page) => (await works(page)) || `This is not so: ${steps.at(-1)}.`),
  ]);
  return {
    dir,
    brief: "A to-do list in the browser.",
    planner: modelPlanner({ model: scriptedModel([plan, plan]), batchSize: BATCH_SIZE }),
    generator: fileWriter(dir),
    evaluator: browser({ url, checks: Object.fromEntries(checks) }),
    init: { url, env: { PORT: port } },
    // Far below the default of 5, so that a regression slips past the reviews and is left to the final check.
    regressionSample: 0,
  };
}
