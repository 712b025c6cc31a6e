import { posix } from "node:path";
import type { Task } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { bullets, paragraphs } from "../../models/fence.js";
import type { Excerpt } from "./likely-code.js";

const MAX_LOG_LENGTH = 900;
/** The lines of a runner's log that say nothing of the bug. */
const NOISE =
  /^\s*(at |TAP version|# |1\.\.\d|---$|\.\.\.$|ok \d|(duration_ms|location|failureType|code|name|operator|stack|type):|[=_-]{5,}|> |npm |ℹ |Node\.js v|platform |rootdir|plugins|cachedir|collect(ing|ed))|\(?(node:|file:\/\/|\/\S+:\d+:\d+)|exited with code/;

/** The fence is longer than any run of backticks in the text, so that the text cannot close it. */
function block(text: string, language = ""): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const marks = "`".repeat(longest + 1);
  return `${marks}${language}\n${text.trim()}\n${marks}`;
}

const shown = ({ path, text }: Excerpt): string => `${path}:\n${block(text, posix.extname(path).slice(1))}`;

function essenceOf(log: string): string {
  const lines = log.split("\n").filter((line) => line.trim() && !NOISE.test(line));
  return clip(lines.join("\n") || log, MAX_LOG_LENGTH);
}

export interface Shown {
  code: Excerpt[];
  test: Excerpt | undefined;
  /** What the checks say of the code as it is. Empty if they pass. */
  log: string;
  needsTest: boolean;
}

/** It is short and has one request, since a small model follows little more. */
export function fixPrompt(task: Task<string>, { code, test, log, needsTest }: Shown): string {
  const rules = (task.contract.constraints ?? []).filter((rule) => !task.addedConstraints?.includes(rule));
  return paragraphs(
    `Fix a bug in this code.\n\nThe bug: ${task.contract.objective}`,
    rules.length > 0 && `Rules:\n${bullets(rules)}`,
    test && `${needsTest ? "Existing tests" : "The tests, which are right"}, in ${shown(test)}`,
    `The code, in ${code.map(shown).join("\n\n")}`,
    log && `The checks fail like this:\n${block(essenceOf(log))}`,
    task.guidance && `A person adds: ${task.guidance}`,
    "First say in one sentence what is wrong in the code. Then write each function that must change, whole and " +
      "corrected, in a code block. Keep its name and parameters, and leave out its comments.",
    needsTest
      ? `Then write one new test that shows the bug, in a second code block after the line "${test?.path ?? "its file's path"}:".`
      : "Write nothing after the code: no tests, examples or second version.",
  );
}
