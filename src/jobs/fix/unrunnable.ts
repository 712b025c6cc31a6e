import { join } from "node:path";
import type { Verdict } from "../../evaluators/verdict.js";
import { readEntry } from "../../system/files/entry.js";
import { namesInLine, programsNotRun } from "../../system/process/shell.js";
import { followCommands } from "../../workspace/protect/scripts.js";

/** What test runners print when they have nothing to run. */
const NOTHING_TO_RUN = new RegExp(
  [
    String.raw`^\S+ is missing or cannot be run\.$`,
    "^npm (error|ERR!) ([Mm]issing script|enoent Could not read package.json)",
    `ERR_PNPM_NO_(SCRIPT|IMPORTER_MANIFEST_FOUND)|^error Command ".+" not found|Couldn't find a script named`,
    String.raw`^make: \*\*\* No (rule to make target [^,]+|targets specified.*)\. +Stop\.`,
    String.raw`^\S*python[\d.]*: (No module named|can't open file)`,
    "^error: (could not find `Cargo.toml`|no such command)|^go: (go.mod file not found|cannot find main module)",
    "^(/bin/)?sh: (\\d+: |-c: .*)?([Ss]yntax error|cannot open|Can't open)",
  ].join("|"),
  "m",
);

/** Why a check gave no verdict on the code, if it did not. Undefined for a failure that the code itself may cause. */
export function whyUnrunnable(
  line: string,
  { status, evidence = "" }: Verdict,
  top: string,
  prefix: string,
): string | undefined {
  if (status === "pass") return undefined;
  if (status === "error" || NOTHING_TO_RUN.test(evidence)) return evidence;
  const { programs } = followCommands([line], prefix, (path) => readEntry(top, path)?.bytes.toString());
  const words = namesInLine(line);
  const isNeeded = (name: string) =>
    programs.has(name) || (/ exited with code 12[67]\./.test(evidence) && words.includes(name));
  const lacksProgram = programsNotRun(evidence).some(({ name }) => isNeeded(name));
  const lacksScript = words.some((word) => {
    const path = join(top, prefix, word);
    return evidence.includes(`Could not find '${path}'`) || evidence.includes(`Error: Cannot find module '${path}'\n`);
  });
  return lacksProgram || lacksScript ? evidence : undefined;
}
