// Finds the same test in two runs.
import { groupBy } from "../../../core/lists.js";
import type { TestResult } from "../../../evaluators/test-runs/results.js";
import type { Tested } from "../checks.js";

const LOAD_ERROR =
  /SyntaxError|ImportError|ModuleNotFoundError|Cannot find (module|package)|could not compile|\[build failed\]|error TS\d+/;

export const keyOf = ({ group, name }: TestResult): string => (group ? `${group} > ${name}` : name);

/** Its name without the parts that may differ in every run: ids, times, ports and temporary paths. */
export const shapeOf = (test: TestResult): string =>
  keyOf(test).replace(/\S*\/tmp\/\S+|[\w-]+/g, (word) => (/[\d/]/.test(word) ? "#" : word));

export const isFailed = (test: TestResult | undefined): boolean => test?.status === "failed";
export const isPassed = (test: TestResult | undefined): boolean => test?.status === "passed";
export const hasRun = (test: TestResult | undefined): boolean => isFailed(test) || isPassed(test);

/** Whether some tests never started, because their code could not be imported or compiled. */
export const didNotLoad = ({ isGreen, results, evidence }: Tested): boolean =>
  !isGreen &&
  results.every((one) => one.isFile || !isFailed(one) || LOAD_ERROR.test(one.name)) &&
  LOAD_ERROR.test(evidence);

function sharesAnEnd(a: TestResult, b: TestResult | undefined): boolean {
  const [first, second] = [a, b].map((test) => test?.name.split(/[\s[\]/]+/).filter(Boolean) ?? []);
  return a.group === b?.group && [0, -1].some((end) => first?.at(end) === second?.at(end));
}

/**
 * Maps each test of one run to itself in another. Two tests may have one name, so each is paired once. With
 * `isSameSource` both runs had the same test files, so what is left on both sides can differ only in its name.
 */
export function pairUp(
  from: readonly TestResult[],
  to: readonly TestResult[],
  { isSameSource = false } = {},
): Map<TestResult, TestResult> {
  const pairs = new Map<TestResult, TestResult>();
  const free = new Set(to);
  const left = (): TestResult[] => from.filter((test) => !pairs.has(test));
  const pair = (test: TestResult, partner: TestResult | undefined): void => {
    if (partner && free.delete(partner)) pairs.set(test, partner);
  };
  // Namesakes go in order where none came or went. Else one that is mended would hide another that breaks.
  const namesakes = groupBy(to, keyOf);
  for (const [key, tests] of groupBy(from, keyOf)) {
    const partners = namesakes.get(key);
    if (partners?.length === tests.length) for (const [index, test] of tests.entries()) pair(test, partners[index]);
  }
  for (const by of [(test: TestResult) => `${test.status} ${keyOf(test)}`, keyOf, shapeOf]) {
    const waiting = groupBy([...free].reverse(), by);
    for (const test of left()) pair(test, waiting.get(by(test))?.pop());
  }
  const [mine, theirs] = [left(), [...free]];
  if (isSameSource && mine.length === theirs.length && mine.every((test, index) => sharesAnEnd(test, theirs[index])))
    for (const [index, test] of mine.entries()) pair(test, theirs[index]);
  return pairs;
}
