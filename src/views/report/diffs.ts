import { existsSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import { messageOf } from "../../core/errors.js";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import { clip } from "../../core/text.js";
import { materialOf } from "../../models/material.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { SNAPSHOTS } from "../../system/files/work-dir.js";
import { type Change, SUBMODULE_MODE } from "../../workspace/git/trees.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import { diffSnapshots } from "../../workspace/snapshots.js";
import { type Budget, type Content, firstOf, type Html, html, leftOut } from "./html.js";

const MAX_SIZE = 1_000_000;
const MAX_MS = 300;
const MAX_FILES = 40;
const MAX_LINES = 400;
const MAX_LINE_LENGTH = 2000;

function lineOf(line: string): Html {
  if (line.startsWith("+")) return html`<ins>${line}</ins>`;
  if (line.startsWith("-")) return html`<del>${line}</del>`;
  return line.startsWith("@") ? html`<i>${line}</i>` : html`<span>${line}</span>`;
}

const isSpent = ({ diffMs, diffCharacters }: Budget): boolean => diffMs <= 0 || diffCharacters <= 0;
const NO_ROOM = "the report has no room for more diffs";
const TOO_LARGE = `it is over ${MAX_SIZE / 1e6} MB`;
const omitted = (name: string, why: string): Html => leftOut(`The diff of ${name} is left out: ${why}.`);

async function timed<T>(budget: Budget, work: () => T | Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  budget.diffMs -= performance.now() - start;
  return result;
}

export async function textDiff(name: string, before: string, after: string, budget: Budget): Promise<Html> {
  if (Math.max(before.length, after.length) > MAX_SIZE) return omitted(name, TOO_LARGE);
  if (isSpent(budget)) return omitted(name, NO_ROOM);
  const patch = await timed(budget, () =>
    structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_MS }),
  );
  if (!patch) return omitted(name, "the two differ too much to compare in time");
  const hunks = patch.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]);
  if (hunks.length === 0) return omitted(name, "no lines of text changed");
  const all = hunks.filter((line) => !line.startsWith("\\"));
  const counted = (sign: string) => all.filter((line) => line.startsWith(sign)).length;
  const [first, more] = firstOf(all, MAX_LINES, "lines");
  const lines = first.map((line) => clip(line.replace(/\r$/, ""), MAX_LINE_LENGTH));
  budget.diffCharacters -= lines.join("").length;
  return html`<details ${lines.length <= 40 && "open"}>
    <summary><code>${name}</code> <span class="quiet">+${counted("+")} −${counted("-")}</span></summary>
    <pre class="diff">${lines.map(lineOf)}</pre>${more}</details>`;
}

async function fileDiff(change: Change, contents: Map<string, Uint8Array>, budget: Budget): Promise<Html> {
  const { path, before, after } = change;
  const name = `${path}${before ? "" : " (new)"}${after ? "" : " (deleted)"}`;
  if (isSpent(budget)) return omitted(name, NO_ROOM);
  if ([before, after].some((side) => side?.mode === SUBMODULE_MODE)) return omitted(name, "it is a submodule");
  const [old, now] = [before, after].map((side) => (side ? contents.get(side.blob) : new Uint8Array()));
  if (!old || !now) return omitted(name, TOO_LARGE);
  const [from, to] = [materialOf(path, old), materialOf(path, now)];
  const isText = from && to && "text" in from && "text" in to;
  return isText ? textDiff(name, from.text, to.text, budget) : omitted(name, "it is not text");
}

/** What changed in the files from one snapshot, commit or side ref to another. `wanted` picks among the paths. */
export async function fileChanges(
  workDir: string,
  before: string,
  after: string,
  budget: Budget,
  wanted = (path: string): boolean => !leadsToNotes(path) || existsSync(join(workDir, SNAPSHOTS)),
): Promise<Content> {
  if (before === after) return false;
  if (isSpent(budget)) return omitted("the files", NO_ROOM);
  try {
    const { changes, read } = await timed(budget, () => diffSnapshots(workDir, before, after));
    const picked = changes.filter(({ path }) => wanted(path));
    const [shown, more] = firstOf(picked, MAX_FILES, "changed files");
    const contents = await timed(budget, () => read(shown, MAX_SIZE));
    const diffs: Html[] = [];
    for (const change of shown) diffs.push(await fileDiff(change, contents, budget));
    return shown.length > 0 && [diffs, more];
  } catch (error) {
    return omitted("the files", messageOf(error).replace(/\.$/, ""));
  }
}

/** What a sprint's files were before its first attempt. Undefined in a workspace that does not say. */
export function startOf({ workDir, baseline }: SprintRecord): string | undefined {
  return baseline ?? (workDir && existsSync(join(workDir, SNAPSHOTS)) ? EMPTY_SNAPSHOT : undefined);
}
