import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { listTree } from "../files/tree.js";
import type { ReadReport } from "./read-junit.js";

const MAX_SOURCE_BYTES = 4_000_000;
const SCRIPT = /\.[cm]?[jt]sx?$/;
/** The names that `node --test` looks for, and `.spec`. */
const TEST_FILE = /(^|[/\\])(test-[^/\\]*|test|[^/\\]*[._-](test|spec))\.[cm]?[jt]sx?$/;
const IN_TEST_DIRECTORY = /(^|\/)tests?\/.*\.[cm]?[jt]sx?$/;
/** From version 22, Node leaves the tests that these filter out of its report. */
const FILTER = /--test-(only|name-pattern|skip-pattern)/;
const COMMENT_OR_STRING =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\[\s\S]|[^`\\])*`/g;
const TEST_CALL = /(?<![\w$.]|function\s)(?:test|it)(?:\.(?:only|test|it))?\s*\(/;
const TOP_LEVEL_TITLE = /^(?:await )?(?:test|it|describe|suite)\(\s*(["'])([^\\\n]*?)\1\s*,/gm;

/** What a report from `node --test` counts as passing, though no test ran. */
export interface EmptyPasses {
  /** Passes that are not tests. Node writes one for an empty `describe`, and for a file in which no test ran. */
  passes: number;
  /** One sentence for each file that declares tests which never ran. */
  unrun: string[];
}

/** Without comments and template literals, where code is only quoted. Empty if it cannot be read. */
function codeOf(path: string): string {
  try {
    const source = statSync(path).size <= MAX_SOURCE_BYTES ? readFileSync(path, "utf8") : "";
    return source.replace(COMMENT_OR_STRING, (found) => (/^["']/.test(found) ? found : '""'));
  } catch {
    return "";
  }
}

/** A support file may hold tests in a function that it exports, for other files to call. */
function declaresTests(path: string): boolean {
  const code = codeOf(path).replace(COMMENT_OR_STRING, '""');
  return TEST_CALL.test(code) && (TEST_FILE.test(path) || !/\bexports?\b/.test(code));
}

function testFiles(cwd: string, words: readonly string[]): Set<string> {
  const below = (directory: string): string[] =>
    listTree(directory)
      .filter(({ path, stats }) => stats.isFile() && (TEST_FILE.test(path) || IN_TEST_DIRECTORY.test(path)))
      .map(({ path }) => join(directory, path));
  const named = words.filter((word) => SCRIPT.test(word) && !word.includes("*")).map((word) => resolve(cwd, word));
  // Tests that the generator must not change lie outside, where the command names their folder or a pattern in it.
  const folders = words.filter((word) => /test|spec/i.test(word) && /^(\.\.|\/)./.test(word) && !named.includes(word));
  return new Set([
    ...named,
    ...[cwd, ...folders.map((word) => resolve(cwd, word.replace(/[^/]*\*.*/, "")))].flatMap(below),
  ]);
}

/** Node escapes some characters twice. */
const plainTitle = (title: string): string => title.replace(/&\w+;|[^\p{L}\p{N}]/gu, "");

/**
 * A file that exits halfway leaves a report that looks whole. So this looks for files whose first titles are in the
 * report and whose last are not, where no file that did finish accounts for those first titles.
 */
function cutShortFiles({ report, suiteNames }: ReadReport, paths: Iterable<string>): string[] {
  const reported = new Map<string, number>();
  for (const title of [...report.cases.map(({ name }) => name), ...suiteNames].map(plainTitle)) {
    reported.set(title, (reported.get(title) ?? 0) + 1);
  }
  const files = [...paths].map((path) => {
    const code = codeOf(path);
    const matches = code.includes("node:test") ? [...code.matchAll(TOP_LEVEL_TITLE)] : [];
    const titles = matches.map((match) => match[2] as string);
    return { path, titles, ran: titles.map((title) => reported.has(plainTitle(title))) };
  });
  for (const title of files.filter(({ ran }) => ran.every(Boolean)).flatMap(({ titles }) => titles.map(plainTitle))) {
    reported.set(title, (reported.get(title) ?? 0) - 1);
  }
  return files.flatMap(({ path, titles, ran }) => {
    const count = ran.indexOf(false);
    const isOwn = (title: string) => (reported.get(plainTitle(title)) ?? 0) > 0;
    const isCutShort = count > 0 && !ran.includes(true, count) && titles.slice(0, count).every(isOwn);
    return isCutShort ? `${path} stopped before its test ${JSON.stringify(titles[count])} had finished.` : [];
  });
}

/** `words` are those of the command. Nothing is found in another runner's report. */
export function findEmptyPasses(read: ReadReport, cwd: string, words: readonly string[]): EmptyPasses {
  const { report, nodePasses } = read;
  if (nodePasses === undefined) return { passes: 0, unrun: [] };
  const files = report.cases
    .filter(({ status, suite, name }) => status === "passed" && !suite && SCRIPT.test(name))
    .map(({ name }) => resolve(cwd, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false }));
  const passes = files.length + Math.max(0, report.passed - nodePasses);
  const omitsFiltered = report.skipped === 0 && FILTER.test(`${words.join(" ")} ${codeOf(join(cwd, "package.json"))}`);
  if (omitsFiltered) return { passes, unrun: [] };
  const empty = files.filter(declaresTests).map((path) => `${path} declares tests, and none of them ran.`);
  return { passes, unrun: [...empty, ...cutShortFiles(read, testFiles(cwd, words))] };
}
