// Chooses the code to show a model that cannot look for itself.
import { posix } from "node:path";
import { belongsToTool, isBuildOutput, isCode } from "../../core/file-kinds.js";
import { readEntry } from "../../system/files/entry.js";
import { isUnder } from "../../system/files/paths.js";
import { listTree } from "../../system/files/tree.js";
import { ignoredIn } from "../../workspace/git/locate.js";
import { isTestPath } from "../../workspace/protect/patterns.js";
import { definitionsIn, outermost } from "./definitions.js";

const MAX_FILE_BYTES = 300_000;
const MAX_FILES_READ = 5000;
const MAX_FILES_SHOWN = 3;
/** A file up to this size is shown whole, and a longer definition is shown by its parts. */
const SMALL = 3000;
const MAX_CODE_LENGTH = 6000;
const MAX_TEST_LENGTH = 500;

/** A file, or the parts of it that matter. */
export interface Excerpt {
  path: string;
  text: string;
}

interface Part extends Excerpt {
  start: number;
  score: number;
}

const namesIn = (text: string): Set<string> => new Set(text.match(/[A-Za-z_$][\w$]+/g));
const wordsIn = (text: string): Set<string> =>
  new Set(
    text
      .replace(/([a-z])([A-Z])/g, "$1 $2")
      .toLowerCase()
      .match(/[a-z]{4,}/g)
      ?.map((word) => word.slice(0, 5)),
  );
const stemOf = (path: string): string => posix.basename(path).replace(/\..*|^test[_-]|[_-](test|spec)\..*/g, "");

async function codeFilesIn(dir: string): Promise<Excerpt[]> {
  const ignored = new Set(await ignoredIn(dir));
  return listTree(dir, { stopsAt: (name) => belongsToTool(name) || isBuildOutput(name) })
    .filter(
      ({ path, stats }) => stats.isFile() && stats.size <= MAX_FILE_BYTES && isCode(path) && !isUnder(ignored, path),
    )
    .slice(0, MAX_FILES_READ)
    .map(({ path, stats }) => ({ path, text: readEntry(dir, path, stats)?.bytes.toString() ?? "" }));
}

/** The lines of a file that a log points to, counted from 0. */
function linesNamed(log: string, path: string): number[] {
  const lines = log.split(posix.basename(path)).map((after) => /^(?::|", line )(\d+)/.exec(after)?.[1]);
  return lines.slice(1).flatMap((line) => (line ? Number(line) - 1 : []));
}

/** The test file that the log or the objective points to most, with the lines around its first failure. */
function likelyTest(tests: readonly Excerpt[], objective: string, log: string): Excerpt | undefined {
  const asked = [...wordsIn(objective)];
  const scoreOf = ({ path, text }: Excerpt): number =>
    100 * Number(log.includes(posix.basename(path))) +
    asked.filter((word) => `${path}\n${text}`.toLowerCase().includes(word)).length;
  const [best] = tests.map((test) => ({ ...test, score: scoreOf(test) })).sort((a, b) => b.score - a.score);
  if (!best) return undefined;
  const lines = best.text.split("\n");
  const [first = 0] = linesNamed(log, best.path);
  const text = lines.slice(best.text.length > MAX_TEST_LENGTH ? Math.max(0, first - 4) : 0).join("\n");
  return {
    path: best.path,
    text: text.length > MAX_TEST_LENGTH ? text.slice(0, MAX_TEST_LENGTH).replace(/\n.*$/, "") : text,
  };
}

function partsOf({ path, text }: Excerpt, objective: string, log: string, test: Excerpt | undefined): Part[] {
  const [inObjective, inLog, inTest] = [namesIn(objective), namesIn(log), namesIn(test?.text ?? "")];
  const asked = wordsIn(objective);
  const weigh = (name: string): number =>
    5 * Number(inObjective.has(name)) + 2 * Number(inLog.has(name)) + 3 * Number(inTest.has(name));
  const ofFile = weigh(stemOf(path)) + 3 * Number(stemOf(path) === stemOf(test?.path ?? ""));
  const [lines, pointedAt] = [text.split("\n"), linesNamed(log, path)];
  const textOf = (from: number, to: number): string => lines.slice(from, to).join("\n");
  const small = outermost(definitionsIn(text).filter(({ start, end }) => textOf(start, end).length <= SMALL));
  const parts = small.map(({ name, lead, start, end }) => {
    const own = textOf(lead, end);
    const shared = [...wordsIn(`${name} ${own}`)].filter((word) => asked.has(word)).length / Math.max(1, asked.size);
    const isPointedAt = pointedAt.some((line) => line >= start && line < end);
    const score = ofFile / 2 + weigh(name.replace(/.*\./, "")) + 4 * shared + 6 * Number(isPointedAt);
    return { path, text: own, start, name, score };
  });
  const best = parts.reduce((one, other) => (other.score > one.score ? other : one), { score: ofFile / 2, text: "" });
  if (text.length <= SMALL) return [{ path, text: text.trimEnd(), start: 0, score: best.score }];
  // The fault may be in a helper of the function that fails.
  const called = namesIn(best.text);
  return parts.map((part) =>
    called.has(part.name) ? { ...part, score: Math.max(part.score, best.score * 0.7) } : part,
  );
}

/** The code that the objective and the failing log point to, most likely first, and a test of it. */
export async function likelyCode(dir: string, objective: string, log: string) {
  const files = await codeFilesIn(dir);
  const tests = files.filter(({ path }) => isTestPath(path));
  const test = likelyTest(tests, objective, log);
  const parts = files
    .filter(({ path }) => !isTestPath(path))
    .flatMap((file) => partsOf(file, objective, log, test))
    .sort((a, b) => b.score - a.score);
  const [first] = parts;
  const chosen = new Map<string, Part[]>();
  let room = MAX_CODE_LENGTH;
  for (const part of parts) {
    const isImported = first?.text
      .match(/^.*\b(import|require|use)\b.*/gm)
      ?.some((line) => namesIn(line).has(stemOf(part.path)));
    const isLikely = part.score >= (first?.score ?? 0) * 0.6 || (isImported && part.start === 0);
    const hasPlace = chosen.has(part.path) || chosen.size < MAX_FILES_SHOWN;
    if (!isLikely || !hasPlace || (part !== first && part.text.length > room)) continue;
    room -= part.text.length;
    chosen.set(part.path, [...(chosen.get(part.path) ?? []), part]);
  }
  const joined = (own: Part[]): string =>
    own
      .sort((a, b) => a.start - b.start)
      .map(({ text }) => text)
      .join("\n\n");
  return { code: [...chosen].map(([path, own]) => ({ path, text: joined(own) })), test };
}
