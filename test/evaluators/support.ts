import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempDir } from "../support/temp.js";

/** The one item that `evaluator` gives, with none of a submission's optional fields set. */
export async function judge(evaluator, output?: unknown, given = {}) {
  const items = await evaluator.evaluate({
    output,
    outputDir: "unused",
    evidenceDir: "evidenceDir" in given ? undefined : tempDir(),
    criteria: [{ id: "c", description: "It is right" }],
    signal: new AbortController().signal,
    recordUsage: () => {},
    ...given,
  });
  if (items.length !== 1 || items[0].criterionId !== "c") throw new Error("Expected one item, for the criterion.");
  return items[0];
}

export function dirWith(files: Record<string, string | Uint8Array> = {}) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

export const judgeFiles = (evaluator, files = {}, given = {}) =>
  judge(evaluator, "", { outputDir: dirWith(files), ...given });
