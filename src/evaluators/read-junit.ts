import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import sax from "sax";
import { errnoOf, HarnessError, messageOf } from "../core/errors.js";

const MAX_REPORT_BYTES = 100 * 1024 * 1024;
const MAX_HELD_BACK = 1024 * 1024;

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
  /** Failures that belong to no test case, such as a suite whose setup broke, or a run that ended early. */
  suiteErrors: string[];
}

/** A report, and what else `junit` needs of its file. */
export interface ReadReport {
  report: JUnitReport;
  suiteNames: string[];
  /** The count of passes in the closing comments of `node --test`. Missing for any other runner. */
  nodePasses?: number;
}

type Attributes = Record<string, string | undefined>;

/** An element that is open, or a result inside one. No other part of the tree is kept. */
interface Element {
  name: string;
  attributes: Attributes;
  /** The name of the nearest `<testsuite>`. */
  suite?: string;
  text: string;
  results: Element[];
}

const RESULT_ELEMENTS = [
  ["error", "errored"],
  ["failure", "failed"],
  ["skipped", "skipped"],
] as const;

/** GoogleTest, CTest and Bazel give some results as attributes alone. */
function statusByAttribute({ status = "", result = "" }: Attributes): JUnitCase["status"] {
  const says = (words: RegExp) => words.test(status) || words.test(result);
  if (says(/^(error|errored|interrupted|cancelled)$/i)) return "errored";
  if (says(/^fail(ed|ure)?$/i)) return "failed";
  return says(/^(notrun|skip|skipped|disabled|ignored|pending|suppressed|filtered|untested)$/i) ? "skipped" : "passed";
}

/** A part of a string keeps the whole of it in memory, and the parser's strings are parts of the file. */
const copyOf = (text: string): string => Buffer.from(text).toString();

function toCase({ attributes, suite, results: all }: Element): JUnitCase {
  const { name = "", classname, file, time } = attributes;
  const [element, status] = RESULT_ELEMENTS.find(([tag]) => all.some((result) => result.name === tag)) ?? [];
  const results = all.filter((result) => result.name === element);
  const details = copyOf(results.map(({ text }) => text.trim()).join("\n\n"));
  const message = results[0]?.attributes.message?.trim() || details.split("\n", 1)[0];
  const seconds = Number(time || Number.NaN);
  return {
    name: copyOf(name),
    ...(classname && { classname: copyOf(classname) }),
    ...(suite && { suite }),
    status: status ?? statusByAttribute(attributes),
    ...(message && { message: copyOf(message) }),
    ...(details && { details }),
    ...(file && { file: copyOf(file) }),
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

const isResult = (name: string): boolean => RESULT_ELEMENTS.some(([tag]) => tag === name);

/** Builds a report from a parser's events. */
class ReportBuilder {
  readonly #open: Element[] = [];
  readonly #cases: JUnitCase[] = [];
  readonly #suiteErrors: string[] = [];
  readonly #suiteNames: string[] = [];
  #hasRoot = false;
  #nodePasses: number | undefined;
  /** The most failures and errors that one header counts. */
  #counted = 0;
  /** Tries that failed before a test passed, which some headers count. */
  #flaky = 0;

  open(name: string, attributes: Attributes): void {
    const parent = this.#open.at(-1);
    if (!parent && this.#hasRoot) throw new Error("it has more than one root");
    const isSuite = name === "testsuites" || name === "testsuite";
    if (!parent && !isSuite) throw new Error(`its root is <${name}>, not <testsuites> or <testsuite>`);
    this.#hasRoot = true;
    const suite = name === "testsuite" ? copyOf(attributes.name ?? "") : parent?.suite;
    this.#open.push({ name, attributes, suite, text: "", results: [] });

    if (name === "testsuite" && suite) this.#suiteNames.push(suite);
    if (isSuite)
      this.#counted = Math.max(this.#counted, (Number(attributes.failures) || 0) + (Number(attributes.errors) || 0));
    if (name.startsWith("flaky")) this.#flaky++;
  }

  addText(text: string): void {
    const result = this.#open.findLast(({ name }) => isResult(name));
    if (result) result.text += text;
  }

  addComment(text: string): void {
    const passes = /^ pass (\d+) $/.exec(text)?.[1];
    if (passes !== undefined) this.#nodePasses = Number(passes);
  }

  close(): void {
    const element = this.#open.pop() as Element;
    const { name, attributes, suite, text } = element;
    const parent = this.#open.at(-1);
    if (name === "testcase") this.#cases.push(toCase(element));
    if (isResult(name) && parent?.name === "testcase") parent.results.push(element);
    if ((name === "error" || name === "failure") && parent?.name.startsWith("testsuite")) {
      this.#suiteErrors.push(copyOf([suite, attributes.message, text.trim()].filter(Boolean).join(": ")));
    }
    // What Node and pytest write for the test that was running when the code exited.
    if (name === "undefined" || (name === "testcase" && suite === "pytest" && attributes.name === undefined)) {
      this.#suiteErrors.push(
        `The run ended in the middle of ${attributes.name ?? "a test"}, so later tests never ran.`,
      );
    }
  }

  finish(): ReadReport {
    if (!this.#hasRoot) throw new Error("it has no root element");
    const report = reportOf(this.#cases, this.#suiteErrors);
    if (report.failed + report.errored + report.suiteErrors.length === 0 && this.#counted > this.#flaky) {
      report.suiteErrors.push(`A header counts ${this.#counted} failed or errored, and no test case shows which.`);
    }
    return { report, suiteNames: this.#suiteNames, nodePasses: this.#nodePasses };
  }
}

/** Reads a file in pieces that end before a tag, so that no colour code or line end is cut in two. */
async function* piecesOf(path: string): AsyncGenerator<string> {
  let heldBack = "";
  for await (const chunk of createReadStream(path, "utf8")) {
    if (heldBack === "" && chunk.slice(0, 8).includes("\0")) throw new Error("it is not UTF-8, so save it as that");
    const text = heldBack + chunk;
    const end = text.length > MAX_HELD_BACK ? text.length - 1 : Math.max(0, text.lastIndexOf("<"));
    yield text.slice(0, end);
    heldBack = text.slice(end);
  }
  yield heldBack;
}

async function parseReport(path: string): Promise<ReadReport> {
  const builder = new ReportBuilder();
  const parser = sax.parser(true);
  parser.onopentag = ({ name, attributes }) => builder.open(name, attributes as Attributes);
  parser.onclosetag = () => builder.close();
  parser.ontext = (text) => builder.addText(text);
  parser.oncdata = (text) => builder.addText(text);
  parser.oncomment = (text) => builder.addComment(text);
  parser.onerror = (error) => {
    // Runners do write entities that XML lacks, and a whole diff as one attribute.
    if (!/^(Invalid character entity|Max buffer length)/.test(error.message)) throw error;
    parser.resume();
  };
  for await (const piece of piecesOf(path)) parser.write(withoutControls(piece).replace(/\r\n?/g, "\n"));
  parser.close();
  return builder.finish();
}

export async function readReport(path: string): Promise<ReadReport> {
  try {
    const stats = await stat(path);
    if (!stats.isFile()) throw new Error("it is not a file");
    if (stats.size > MAX_REPORT_BYTES) throw new Error("it is over the limit of 100 MiB");
    return await parseReport(path);
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT") throw new HarnessError("NOT_FOUND", `There is no report at ${path}.`, { cause });
    const reason = messageOf(cause).split("\n", 1)[0]?.replace(/\.$/, "");
    throw new HarnessError("INVALID_FILE", `${path} cannot be read as a JUnit report: ${reason}.`, { cause });
  }
}

/** Reads a JUnit XML report of up to 100 MiB. Rejects with `NOT_FOUND` or `INVALID_FILE`. */
export async function readJUnit(path: string): Promise<JUnitReport> {
  return (await readReport(path)).report;
}
