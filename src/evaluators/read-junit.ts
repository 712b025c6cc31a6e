import { readFile, stat } from "node:fs/promises";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { errnoOf, HarnessError, messageOf } from "../core/errors.js";

const MAX_REPORT_BYTES = 100 * 1024 * 1024;

/** One `<testcase>`. */
export interface JUnitCase {
  name: string;
  classname?: string;
  /** The name of the nearest `<testsuite>`. */
  suite?: string;
  /** With several results, an error comes before a failure, and that before a skip. A flaky pass is a pass. */
  status: "passed" | "failed" | "errored" | "skipped";
  /** The runner's one-line reason, or else the first line of `details`. */
  message?: string;
  /** The diff or stack trace. */
  details?: string;
  file?: string;
  durationMs?: number;
}

/** Counted from the test cases, since the totals in a report's header are often wrong. */
export interface JUnitReport {
  total: number;
  passed: number;
  failed: number;
  errored: number;
  skipped: number;
  cases: JUnitCase[];
  /** Failures that belong to no test case, such as a suite whose setup broke. */
  suiteErrors: string[];
}

const RESULT_ELEMENTS = [
  ["error", "errored"],
  ["failure", "failed"],
  ["skipped", "skipped"],
] as const;

/** GoogleTest, CTest and Bazel give some results as attributes alone. */
function statusByAttribute({ status = "", result = "" }: XmlElement["attributes"]): JUnitCase["status"] {
  const says = (words: RegExp) => words.test(status) || words.test(result);
  if (says(/^(error|errored|interrupted|cancelled)$/i)) return "errored";
  if (says(/^fail(ed|ure)?$/i)) return "failed";
  return says(/^(notrun|skip|skipped|disabled|ignored|pending|suppressed|filtered|untested)$/i) ? "skipped" : "passed";
}

function elementsOf(parent: XmlElement): XmlElement[] {
  return parent.children.filter((child) => child instanceof XmlElement);
}

function toCase(testcase: XmlElement, suite: string | undefined): JUnitCase {
  const { name = "", classname, file, time } = testcase.attributes;
  const children = elementsOf(testcase);
  const [element, status] = RESULT_ELEMENTS.find(([tag]) => children.some((child) => child.name === tag)) ?? [];
  const results = children.filter((child) => child.name === element);
  const details = results.map(({ text }) => text.trim()).join("\n\n");
  const message = results[0]?.attributes.message?.trim() || details.split("\n", 1)[0];
  const seconds = Number(time || Number.NaN);
  return {
    name,
    ...(classname && { classname }),
    ...(suite && { suite }),
    status: status ?? statusByAttribute(testcase.attributes),
    ...(message && { message }),
    ...(details && { details }),
    ...(file && { file }),
    ...(Number.isFinite(seconds) && { durationMs: Math.round(seconds * 1e6) / 1e3 }),
  };
}

export function reportOf(cases: JUnitCase[], suiteErrors: string[]): JUnitReport {
  const counts = { passed: 0, failed: 0, errored: 0, skipped: 0 };
  for (const { status } of cases) counts[status]++;
  return { total: cases.length, ...counts, cases, suiteErrors };
}

/** Runners copy colour codes and other control characters from a test's output, though XML forbids them. */
function withoutControls(xml: string): string {
  return xml
    .replace(/(?:\p{Cc}|&#0*27;|&#x0*1b;)\[[\d;]*m/giu, "")
    .replace(/[^\P{Cc}\t\n\r]|[\ufffe\uffff]|&#0*(?:[0-8]|1[124-9]|2\d|3[01]);|&#x0*(?:[0-8bcef]|1[\da-f]);/giu, "");
}

function parseReport(xml: string): JUnitReport {
  const { root } = parseXml(withoutControls(xml).trimStart(), { ignoreUndefinedEntities: true });
  if (root?.name !== "testsuites" && root?.name !== "testsuite") {
    throw new Error(`its root is <${root?.name}>, not <testsuites> or <testsuite>`);
  }
  const cases: JUnitCase[] = [];
  const suiteErrors: string[] = [];
  const visit = (element: XmlElement, outerSuite?: string) => {
    const suite = element.name === "testsuite" ? element.attributes.name : outerSuite;
    if (element.name === "testcase") cases.push(toCase(element, suite));
    for (const child of elementsOf(element)) {
      if (element.name.startsWith("testsuite") && (child.name === "error" || child.name === "failure")) {
        suiteErrors.push([suite, child.attributes.message, child.text.trim()].filter(Boolean).join(": "));
      }
      visit(child, suite);
    }
  };
  visit(root);
  return reportOf(cases, suiteErrors);
}

/** Reads a JUnit XML report of up to 100 MiB. Rejects with `NOT_FOUND` or `INVALID_FILE`. */
export async function readJUnit(path: string): Promise<JUnitReport> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > MAX_REPORT_BYTES) throw new Error("it is over the limit of 100 MiB");
    const xml = new TextDecoder().decode(await readFile(path));
    if (xml.slice(0, 8).includes("\0")) throw new Error("it is not UTF-8, so save it as that");
    return parseReport(xml);
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT") throw new HarnessError("NOT_FOUND", `There is no report at ${path}.`, { cause });
    const reason = messageOf(cause).split("\n", 1)[0];
    throw new HarnessError("INVALID_FILE", `${path} cannot be read as a JUnit report: ${reason}.`, { cause });
  }
}
