import { existsSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { listTree } from "../../system/files/tree.js";
import type { ReadReport } from "../read-junit.js";
import type { TestLog } from "./log.js";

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
const CAN_FAIL = /assert|expect|\bthrow\b|process\.exit/;
const TOP_LEVEL_TITLE = /^(?:await )?(?:test|it|describe|suite)\(\s*(["'])([^\\\n]*?)\1\s*,/gm;

/** What a report from `node --test` counts as passing, though no test ran. */
export interface EmptyPasses {
  /** Passes that are not tests. Node writes one for an empty `describe`, and for a file in which no test ran. */
  passes: number;
  /** One sentence for each file that declares tests which never ran. */
  unrun: string[];
}

/** A file's code without comments and template literals, which only quote code. It is empty if unreadable. */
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
function cutShortFiles(titlesRun: readonly string[], paths: Iterable<string>): string[] {
  const reported = new Map<string, number>();
  for (const title of titlesRun.map(plainTitle)) {
    reported.set(title, (reported.get(title) ?? 0) + 1);
  }
  const files = [...paths].map((path) => {
    const code = codeOf(path);
    const matches = code.includes("node:test") ? [...code.matchAll(TOP_LEVEL_TITLE)] : [];
    // A title that is a template has been blanked, and cannot be looked for.
    const titles = matches.flatMap((match) => match[2] || []);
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

/** Node reports a file under its own name if no test ran in it. */
function filesAmong(names: readonly string[], cwd: string): string[] {
  const paths = names.filter((name) => SCRIPT.test(name)).map((name) => resolve(cwd, name));
  return paths.filter((path) => existsSync(path));
}

function findUnrun(
  run: { titles: string[]; files: string[]; skipped: number },
  cwd: string,
  words: readonly string[],
): string[] {
  const omitsFiltered = run.skipped === 0 && FILTER.test(`${words.join(" ")} ${codeOf(join(cwd, "package.json"))}`);
  if (omitsFiltered) return [];
  const empty = run.files.filter(declaresTests).map((path) => `${path} declares tests, and none of them ran.`);
  return [...empty, ...cutShortFiles(run.titles, testFiles(cwd, words))];
}

/** `words` are those of the command. Nothing is found in another runner's report. */
export function findEmptyPasses(read: ReadReport, cwd: string, words: readonly string[]): EmptyPasses {
  const { report, suiteNames, nodePasses } = read;
  if (nodePasses === undefined) return { passes: 0, unrun: [] };
  const topLevel = report.cases.filter(({ status, suite }) => status === "passed" && !suite).map(({ name }) => name);
  const files = filesAmong(topLevel, cwd);
  const titles = [...report.cases.map(({ name }) => name), ...suiteNames];
  return {
    passes: files.length + Math.max(0, report.passed - nodePasses),
    unrun: findUnrun({ titles, files, skipped: report.skipped }, cwd, words),
  };
}

/** Finds the empty passes in a log, where a plain script of assertions counts as one test. */
export function findEmptyPassesInLog(log: TestLog, cwd: string, words: readonly string[]): EmptyPasses {
  if (!log.has("node")) return { passes: 0, unrun: [] };
  const files = filesAmong(log.nodeTests, cwd);
  const isPlainScript = (code: string): boolean => CAN_FAIL.test(code) && !code.includes("node:test");
  return {
    passes: files.filter((path) => !isPlainScript(codeOf(path))).length,
    unrun: findUnrun({ titles: log.nodeTitles, files, skipped: log.nodeSkips }, cwd, words),
  };
}
