// Reads each test's name and result from a runner's log. `reporting.ts` makes the runners print them.
import { stripVTControlCharacters } from "node:util";
import { tryRead } from "../../core/errors.js";

/** How one test went. */
export interface TestResult {
  name: string;
  /** Its file, package or suite, where the runner says. */
  group?: string;
  status: "passed" | "failed" | "skipped";
  /** It stands for a whole file or package: one that did not load, or a script that declares no test. */
  isFile?: true;
}

type Status = TestResult["status"];

/** What turbo and pnpm put before each line of a package's script. */
export const PACKAGE_PREFIX = /^\S+[ :]test\S*: /;
/** A longer line is no runner's, and is not worth matching. */
export const MAX_LINE_LENGTH = 2000;
const FILE_NAME = /^\S+\.([cm]?[jt]sx?|py)$/;
/** The file in what ava reports of one that did not load. */
const AVA_FILE = /(?<=^No tests found in )[^\s,]+|^\S+(?= exited (with|due to) )/;
const SAYS_PASSED = /^(ok|pass(ed)?|xpass|[✔✓√])$/i;
const SAYS_FAILED = /^(not ok|fail(ed)?|error|✖|\d+\))$/i;

const statusOf = (word: string): Status =>
  SAYS_PASSED.test(word) ? "passed" : SAYS_FAILED.test(word) ? "failed" : "skipped";

export const resultOf = (name: string, status: Status, group?: string): TestResult => ({
  name,
  ...(group && { group }),
  status,
  ...(FILE_NAME.test(name) && { isFile: true }),
});

/** Takes a line, and adds to `found`. Returns true if the line only names a test that passed, and so is not worth showing. */
type Reader = (line: string) => boolean | undefined;

/** For runners that report a suite after the tests in it. A suite counts only if it fails while none of those does. */
function nested(found: TestResult[]): (depth: number, result: TestResult) => void {
  let [lastDepth, lastFailedDepth] = [0, -1];
  return (depth, result) => {
    const [isSuite, isExplained] = [lastDepth > depth, lastFailedDepth > depth];
    if (!isSuite || (result.status === "failed" && !isExplained)) found.push(result);
    lastDepth = depth;
    if (result.status === "failed") lastFailedDepth = depth;
    else if (isExplained) lastFailedDepth = -1;
  };
}

/** node:test up to Node 22, ava and tape. */
function tap(found: TestResult[]): Reader {
  const add = nested(found);
  let suites: string[] = [];
  let [isOn, heading] = [false, ""];
  return (line) => {
    isOn ||= /^TAP version \d+$/.test(line);
    const [, above, suite] = /^( *)# Subtest: (.*)$/.exec(line) ?? [];
    if (above !== undefined) suites = [...suites.slice(0, above.length / 4), suite as string];
    heading = /^# (?!Subtest)(.*)$/.exec(line)?.[1] ?? heading;
    const [, indent = "", word, dash, title = "", directive] =
      /^( *)(ok|not ok) \d+ (- )?(.*?)( # (?:SKIP|TODO)\b.*)?$/i.exec(line) ?? [];
    if (!isOn || !word) return false;
    // ava puts the file first only where there are several, so a new file would rename every test.
    const name = AVA_FILE.exec(title)?.[0] ?? title.replace(/^.* › /, "").replace(/\\([#\\])/g, "$1");
    const group = suites.slice(0, indent.length / 4).join(" > ");
    // tape reports each assertion, with no dash, below a comment that names its test.
    add(
      indent.length,
      resultOf(dash || !heading ? name : `${heading} > ${name}`, directive ? "skipped" : statusOf(word), group),
    );
    return false;
  };
}

/** mocha, and node:test from Node 23. Other programs print such marks too, so they count only once a summary follows. */
function marks(found: TestResult[]): Reader {
  const waiting: TestResult[] = [];
  const add = nested(waiting);
  let isInEpilogue = false;
  return (line) => {
    const isSummary = /^ +\d+ passing \(.*\)$|^ℹ tests \d+$/.test(line);
    if (isSummary) for (const result of waiting.splice(0)) found.push(result);
    // The failures are listed a second time after the summary, until the next run has a result.
    isInEpilogue = isSummary || (isInEpilogue && !/^ *[✔✓√▶] /.test(line));
    const [, indent = "", mark, title = "", time, directive] =
      /^( *)([✔✓√✖﹣⚠▶-]|\d+\)) (.*?)( \([\d.]+ms\))?( # .*)?$/.exec(line) ?? [];
    if (isInEpilogue || !mark) return false;
    const isNode = /\./.test(time ?? "") || mark === "﹣";
    const result = resultOf(title, directive ? "skipped" : statusOf(mark));
    if (isNode) add(indent.length, result);
    else if (indent && mark !== "▶") waiting.push(result);
    return result.status === "passed";
  };
}

interface JsonReport {
  testResults: {
    name: string;
    status: string;
    assertionResults: { ancestorTitles: string[]; title: string; status: string }[];
  }[];
}

/** jest and vitest print the same report, on one line. */
function jsonReport(found: TestResult[]): Reader {
  return (line) => {
    const start = line.search(/\{"num(Total|Failed)TestSuites":/);
    const report = start < 0 ? undefined : tryRead((): JsonReport => JSON.parse(line.slice(start)));
    for (const { name: file, status, assertionResults: tests } of report?.testResults ?? []) {
      for (const { ancestorTitles, title, status: word } of tests)
        found.push({
          name: [...ancestorTitles, title].filter(Boolean).join(" > "),
          group: file,
          status: statusOf(word),
        });
      if (status === "failed" && !tests.some((test) => test.status === "failed"))
        found.push({ name: file, status: "failed", isFile: true });
    }
    return report !== undefined;
  };
}

/** pytest may name a test twice, as it runs and in its summary. */
function pytest(found: TestResult[]): Reader {
  const words = "(?<word>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)";
  const id = String.raw`(?<file>\S+?\.(?:py|rst|md|txt))(?:::(?<name>[^\s[]+(?:\[.*?\](?= |$))?))?`;
  const forms = [new RegExp(`^${id} ${words}\\b`), new RegExp(`^(?:\\[gw\\d+\\] \\[.{4}\\] )?${words} ${id}(?: |$)`)];
  const seen = new Map<string, TestResult>();
  return (line) => {
    const { word, file = "", name } = forms.map((form) => form.exec(line)).find(Boolean)?.groups ?? {};
    if (!word) return false;
    const result = name ? resultOf(name, statusOf(word), file) : resultOf(file, statusOf(word));
    const earlier = seen.get(`${file} ${name}`);
    if (!earlier) found.push(result);
    // A test that passed can still fail in its teardown.
    else if (result.status === "failed") earlier.status = "failed";
    seen.set(`${file} ${name}`, earlier ?? result);
    return result.status === "passed";
  };
}

/** Go names the package after its tests. */
function go(found: TestResult[]): Reader {
  let waiting: TestResult[] = [];
  return (printed) => {
    const event = printed.startsWith('{"Time":') ? tryRead(() => JSON.parse(printed)) : undefined;
    const line: string = event?.Output?.trimEnd() ?? printed;
    const [, word, name = ""] = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line) ?? [];
    if (word) waiting.push({ name, status: statusOf(word) });
    const [, ending, group = ""] = /^(ok|FAIL) *\t(\S+)/.exec(line) ?? [];
    if (ending) {
      for (const result of waiting) found.push({ ...result, group });
      if (ending === "FAIL" && !waiting.some(({ status }) => status === "failed"))
        found.push({ name: group, status: "failed", isFile: true });
      waiting = [];
    }
    return word === "PASS" || /^=== (RUN|PAUSE|CONT|NAME) /.test(line);
  };
}

function cargo(found: TestResult[]): Reader {
  return (line) => {
    const [, name = "", word] = /^test (.+?) \.\.\. (ok|FAILED|ignored)\b/.exec(line) ?? [];
    // A doc test is named after its line, which any edit above it changes.
    if (word) found.push({ name: name.replace(/ \(line \d+\)/, ""), status: statusOf(word) });
    return word === "ok";
  };
}

/** The tests that one run of a check names. */
export class TestResults {
  readonly found: TestResult[] = [];
  readonly #readReport = jsonReport(this.found);
  readonly #readers = [tap, marks, pytest, go, cargo].map((reader) => reader(this.found));

  /** Returns true if the line is not worth showing. */
  add(printed: string): boolean {
    if (this.#readReport(printed)) return true;
    if (printed.length > MAX_LINE_LENGTH) return false;
    const line = stripVTControlCharacters(printed).replace(PACKAGE_PREFIX, "").trimEnd();
    return this.#readers.map((read) => read(line)).some(Boolean);
  }
}
