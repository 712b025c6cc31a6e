import { existsSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import { messageOf } from "../../core/errors.js";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import { clip } from "../../core/text.js";
import { materialOf } from "../../models/material.js";
import { readSnapshot, type SprintRecord } from "../../sprint/read-sprint.js";
import { SNAPSHOTS } from "../../system/files/work-dir.js";
import { isGitSnapshot } from "../../workspace/copies/store.js";
import { gitChanges } from "../../workspace/git-snapshots/git-changes.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import type { SnapshotFile } from "../../workspace/snapshots.js";
import type { Budget } from "./html.js";
import { type Content, firstOf, type Html, html, leftOut } from "./html.js";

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
  const lines = patch.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]);
  return patchOf(name, lines, budget);
}

function patchOf(name: string, patch: string[], budget: Budget): Html {
  if (patch.length === 0) return omitted(name, "no lines of text changed");
  if (budget.diffCharacters <= 0) return omitted(name, NO_ROOM);
  const all = patch.filter((line) => !line.startsWith("\\"));
  const counted = (sign: string) => all.filter((line) => line.startsWith(sign)).length;
  const [first, more] = firstOf(all, MAX_LINES, "lines");
  const lines = first.map((line) => clip(line.replace(/\r$/, ""), MAX_LINE_LENGTH));
  budget.diffCharacters -= lines.join("").length;
  return html`<details ${lines.length <= 40 && "open"}>
    <summary><code>${name}</code> <span class="quiet">+${counted("+")} −${counted("-")}</span></summary>
    <pre class="diff">${lines.map(lineOf)}</pre>${more}</details>`;
}

async function textOf(file: SnapshotFile | undefined): Promise<string | undefined> {
  const material = file ? materialOf(file.path, await file.read()) : { text: "" };
  return material && "text" in material ? material.text : undefined;
}

async function fileDiffs(before: SnapshotFile[], after: SnapshotFile[], budget: Budget): Promise<Content> {
  const [old, now] = [before, after].map((files) => new Map(files.map((file) => [file.path, file])));
  const paths = [...new Set([...before, ...after].map(({ path }) => path))].sort();
  const changed = paths.filter((path) => old?.get(path)?.digest !== now?.get(path)?.digest);
  const [shown, more] = firstOf(changed, MAX_FILES, "changed files");
  const diffs: Html[] = [];
  for (const path of shown) {
    const pair = [old?.get(path), now?.get(path)];
    const name = `${path}${pair[0] ? "" : " (new)"}${pair[1] ? "" : " (deleted)"}`;
    if (pair.some((file) => file && file.size > MAX_SIZE)) diffs.push(omitted(name, TOO_LARGE));
    else if (isSpent(budget)) diffs.push(omitted(name, NO_ROOM));
    else {
      const [from, to] = await timed(budget, () => Promise.all(pair.map(textOf)));
      diffs.push(
        from === undefined || to === undefined
          ? omitted(name, "it is not text")
          : await textDiff(name, from, to, budget),
      );
    }
  }
  return [diffs, more];
}

/** What changed in the files from one snapshot, commit or side ref to another. `wanted` picks among git's paths. */
export async function fileChanges(
  workDir: string,
  before: string,
  after: string,
  budget: Budget,
  wanted = (path: string): boolean => !leadsToNotes(path),
): Promise<Content> {
  if (before === after) return false;
  if (isSpent(budget)) return omitted("the files", NO_ROOM);
  try {
    const isOwnWorkspace = !existsSync(join(workDir, SNAPSHOTS)) && after !== EMPTY_SNAPSHOT;
    if (isOwnWorkspace || isGitSnapshot(after)) {
      const all = await timed(budget, () => gitChanges(workDir, before, after));
      const patches = all.filter(({ name }) => wanted(name.replace(/ \((new|deleted)\)$/, "")));
      const [shown, more] = firstOf(patches, MAX_FILES, "changed files");
      return shown.length > 0 && [shown.map(({ name, lines }) => patchOf(name, lines, budget)), more];
    }
    const list = (snapshot: string) => timed(budget, () => readSnapshot(workDir, snapshot));
    return await fileDiffs(await list(before), await list(after), budget);
  } catch (error) {
    return omitted("the files", messageOf(error).replace(/\.$/, ""));
  }
}

/** What a sprint's files were before its first attempt. Undefined in a workspace that does not say. */
export function startOf({ workDir, baseline }: SprintRecord): string | undefined {
  return baseline ?? (existsSync(join(workDir, SNAPSHOTS)) ? EMPTY_SNAPSHOT : undefined);
}
