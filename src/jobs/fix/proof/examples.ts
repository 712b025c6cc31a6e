// Rust and Python run the examples in their documentation as tests. Those lie in the code, so no overlay brings them back.
import type { TestResult } from "../../../evaluators/test-runs/results.js";
import type { TestChanges } from "../../../workspace/protect/test-changes.js";
import { isPassed } from "./pairs.js";

const RUST_DOC = /(?<=^[ \t]*\/\/[/!]).*/gm;
const RUST_ASSERTION = /\bassert\w*!\([^;`]*/g;
/** A line of input, and the output that is expected of it. */
const PYTHON_EXAMPLE = />>> .*(?:\n[ \t]*(?!>>>|"""|'''|```)\S.*)+/g;

function examplesIn(path: string, text: string): string[] {
  if (path.endsWith(".rs")) return (text.match(RUST_DOC) ?? []).join("\n").match(RUST_ASSERTION) ?? [];
  return text.match(PYTHON_EXAMPLE) ?? [];
}

const withoutSpace = (text: string): string => text.replace(/\s+/g, "");

/** The examples that are changed or gone, as a diff, from the files whose examples passed before the change. */
export function changedExamples({ code, isAllowed }: TestChanges, before: readonly TestResult[]): string[] {
  const files = [...new Set(before.filter(isPassed).map(({ name, group }) => group ?? name.split(" - ", 1).join()))];
  const wasRun = (path: string): boolean => files.some((file) => `/${path}`.endsWith(`/${file}`));
  const edits = code.filter(({ path }) => /\.(rs|py|rst|md|txt)$/.test(path));
  const kept = new Set(edits.flatMap(({ path, now }) => examplesIn(path, now).map(withoutSpace)));
  return edits.flatMap(({ path, before, now }) => {
    if (isAllowed(path) || !wasRun(path)) return [];
    const old = new Set(examplesIn(path, before));
    const gone = [...old].filter((one) => !kept.has(withoutSpace(one))).map((one) => `- ${one.trim()}`);
    const added = examplesIn(path, now).flatMap((one) => (old.has(one) ? [] : `+ ${one.trim()}`));
    return gone.length > 0 ? [`${path}:`, ...gone, ...added] : [];
  });
}
