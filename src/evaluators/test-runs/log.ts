import { stripVTControlCharacters } from "node:util";
import { MAX_LINE_LENGTH, PACKAGE_PREFIX } from "./results.js";

interface Runner {
  /** A line that shows how many tests ran. */
  summary: RegExp;
  /** Finds those numbers in it. A group named `minus` is subtracted, and a match with no number counts as one. */
  ran: RegExp;
  /** A line that it prints first. Each must be followed by a summary or an `end`, or the run was cut short. */
  start?: RegExp;
  /** A command line that starts it, for a runner that may print nothing until it finishes. */
  command?: RegExp;
  /** Another line that shows that it finished. */
  end?: RegExp;
}

const PASSED_OR_FAILED = /(\d+) (?:passed|failed|xfailed|xpassed|flaky)/g;
const startsModule = (name: string): RegExp =>
  new RegExp(String.raw`^(?:\S*python[\d.]* -m |(?:uv|poetry) run |\S*/)?${name}(?: [^|>;&]*)?$`);
/** With these, a runner is not asked for a summary. */
const QUIET = /\s(-q*sq*|--capture=no|-h|--help|-V|--version|--fixtures|--markers|no:terminal)(\s|$)/;

const RUNNERS = {
  node: {
    summary: /^(?:#|ℹ|\s*<!--) (?:pass|fail) +\d+/,
    ran: /(\d+)/g,
    start: /^TAP version \d+$/,
    end: /^1\.\.\d+/,
  },
  vitestAndJest: {
    summary: /^\s*Tests:? +(?:\d+ (?:passed|failed|skipped|todo|total)|no tests)|^No test(?:s| files) found/,
    ran: PASSED_OR_FAILED,
    start: /^ RUN +v\d+\.\d+/,
  },
  mochaAndBun: { summary: /^ +(?:\d+ (?:passing \(.*\)|pass)|[1-9]\d* fail(?:ing)?)$/, ran: /^ +(\d+)/g },
  playwrightAndDeno: {
    summary: /^ {2}[1-9]\d* (?:passed|failed|flaky|skipped)(?: \(.*\))?$|^(?:ok|FAILED) \| \d+ passed/,
    ran: PASSED_OR_FAILED,
  },
  pytest: {
    summary: /^(?:=+ )?(?:no tests|[\d/]+ (?:x?passed|x?failed|skipped|deselected|tests? collected)).* in [\d.]+ ?s/,
    ran: PASSED_OR_FAILED,
    start: /^=+ test session starts =+$/,
    command: startsModule("pytest"),
    end: /\[100%\]$/,
  },
  pytestQuiet: { summary: /^[.sxXFE]+ +\[[ \d]{3}%\]$/, ran: /[.xXFE]/g },
  unittest: {
    summary: /^Ran \d+ tests? in [\d.]+s$|^OK \(skipped=\d+/,
    ran: /Ran (\d+)|skipped=(?<minus>\d+)/g,
    command: startsModule("unittest"),
  },
  go: {
    summary: /^(?:ok {2}|\? {3}|FAIL)\t\S+|^\t\S+\t\tcoverage: |^\{.*"Action":"(?:pass|fail|skip)"/,
    ran: /^(?:ok|FAIL)(?!.*\[no tests to run\])|"Action":"(?:pass|fail)".*"Test":/g,
  },
  goVerbose: { summary: /^--- (?:PASS|FAIL|SKIP): |^Benchmark\S+\s+\d+/, ran: /^(?:--- (?:PASS|FAIL)|Benchmark)/g },
  cargo: {
    summary: /^test result: /,
    ran: /(\d+) (?:passed|failed|measured)/g,
    start: /^running \d+ tests?$/,
  },
  maven: {
    summary: /^(?:\[\w+\] )?(?:Tests run: \d+, .*Skipped: \d+|No tests to run\.)$/,
    ran: /run: (\d+)|Skipped: (?<minus>\d+)/g,
  },
  ctest: { summary: /^No tests were found!|^\d+% tests passed.* out of \d+$/, ran: /out of (\d+)/g },
  dotnet: { summary: /^No test (?:is available|matches)|^\w+! +- Failed: +\d+/, ran: /(?:Failed|Passed): +(\d+)/g },
  rspecAndMinitest: {
    summary: /^\d+ (?:examples?|runs, \d+ assertions), \d+ failures?/,
    ran: /^(\d+)|(?<minus>\d+) (?:pending|skips)/g,
  },
  phpunit: {
    summary: /^No tests executed!|^OK \(\d+ tests?, |^Tests: \d+, Assertions: /,
    ran: /(?:OK \(|Tests: )(\d+)|Skipped: (?<minus>\d+)/g,
  },
} satisfies Record<string, Runner>;

type RunnerName = keyof typeof RUNNERS;
const ALL_RUNNERS = Object.entries(RUNNERS) as [RunnerName, Runner][];

/** A test or suite at the top level, from Node's reporters `tap` and `spec`. */
const NODE_TITLE = /^(?:# Subtest: |[✔✖▶﹣⚠] )(.*?)(?: \([\d.]+ms\))?(?: # .*)?$/;
const NODE_NESTED = /^ +(?:# Subtest:|[✔✖▶﹣⚠]) /;
const PYTEST_EXIT = /^!+ (?:_pytest\.outcomes\.Exit|KeyboardInterrupt)\b/;
/** unittest's sign of a test that passed. Its summary counts a skipped class as a skip, but not as a test. */
const UNITTEST_PASS = /^[sx]*\.[.sx]*$| \.\.\. ok$/;

/** Reads what test runners say of themselves, line by line, so that it does not matter how much of the log is kept. */
export class TestLog {
  readonly nodeTitles: string[] = [];
  nodeSkips = 0;
  readonly #line: string;
  readonly #ran = new Map<RunnerName, number>();
  /** For each runner, its starts less its ends. */
  readonly #open = new Map<RunnerName, number>();
  readonly #nodeSuites = new Set<string | undefined>();
  readonly #ended = new Set<RunnerName>();
  #hasUnittestPass = false;
  #wasExited = false;

  constructor(commandLine: string) {
    this.#line = commandLine.trim();
  }

  add(printed: string): void {
    if (printed.length > MAX_LINE_LENGTH) return;
    const line = stripVTControlCharacters(printed).replace(PACKAGE_PREFIX, "").trimEnd();
    const title = NODE_TITLE.exec(line)?.[1];
    if (title !== undefined) this.nodeTitles.push(title);
    // A suite is often named after a file, but it has tests below it.
    if (NODE_NESTED.test(line) && this.nodeTitles.length > 0) this.#nodeSuites.add(this.nodeTitles.at(-1));
    this.nodeSkips += Number(/^[#ℹ] skipped (\d+)$/.exec(line)?.[1] ?? 0);
    this.#hasUnittestPass ||= UNITTEST_PASS.test(line);
    this.#wasExited ||= PYTEST_EXIT.test(line);
    for (const [name, { summary, ran, start, end }] of ALL_RUNNERS) {
      const open = this.#open.get(name) ?? 0;
      if (start?.test(line)) this.#open.set(name, open + 1);
      if (summary.test(line) || end?.test(line)) {
        this.#open.set(name, Math.max(0, open - 1));
        this.#ended.add(name);
      }
      if (!summary.test(line)) continue;
      const counts = [...line.matchAll(ran)].map(countIn);
      this.#ran.set(name, sumOf([this.#ran.get(name) ?? 0, ...counts]));
    }
  }

  get nodeTests(): string[] {
    return this.nodeTitles.filter((title) => !this.#nodeSuites.has(title));
  }

  has(runner: RunnerName): boolean {
    return this.#ran.has(runner);
  }

  /** How many tests ran, at least. Undefined if no runner is recognised. */
  get ran(): number | undefined {
    const ran = new Map(this.#ran);
    // Go says "ok" of a package whose tests were all skipped.
    if (ran.has("goVerbose")) ran.delete("go");
    if (ran.has("unittest") && this.#hasUnittestPass) ran.set("unittest", 1);
    return ran.size === 0 ? undefined : sumOf([...ran.values()].map((count) => Math.max(0, count)));
  }

  /** Whether a runner began and never printed its summary. */
  get isCutShort(): boolean {
    const isSilent = ([name, { command }]: [RunnerName, Runner]): boolean =>
      command?.test(this.#line) === true && !QUIET.test(this.#line) && !this.#ended.has(name);
    // Any script might print the line that Cargo starts with.
    const isKnown = (name: RunnerName): boolean => name !== "cargo" || this.has(name) || this.#line.includes(name);
    const isOpen = [...this.#open].some(([name, count]) => count > 0 && isKnown(name));
    return this.#wasExited || isOpen || ALL_RUNNERS.some(isSilent);
  }
}

function countIn(found: RegExpMatchArray): number {
  const minus = found.groups?.minus;
  return minus === undefined ? Number(found[1] ?? 1) : -Number(minus);
}

function sumOf(numbers: number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0);
}
