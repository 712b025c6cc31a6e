import { structuredPatch } from "diff";
import { isCode } from "../../core/file-kinds.js";
import { clip } from "../../core/text.js";
import type { Entry, Overlay } from "../../system/files/entry.js";
import { isTestPath } from "./patterns.js";
import { rustTestsOf, withRustTests } from "./rust-tests.js";
import { titlesIn } from "./statements.js";
import { hasAssertions, type TestEdit, type Weakening, weakeningsAmong } from "./weakening.js";

const MAX_HUNKS_LENGTH = 3000;
const MAX_DIFF_MS = 1000;

/** A path that differs from the start. Undefined stands for no file. */
export interface FileChange {
  path: string;
  before: Entry | undefined;
  now: Entry | undefined;
}

const textOf = (entry: Entry | undefined): string => entry?.bytes.toString() ?? "";

/** A change, split into what it does to the tests and what it does to the code. */
export class TestChanges {
  /** Laid over the work, these give the old tests on the new code, but leave the new test files. */
  readonly oldTests: Overlay = new Map();
  /** Laid over the work, these give the new tests on the old code. */
  readonly oldCode: Overlay = new Map();
  readonly tests: TestEdit[] = [];
  readonly code: TestEdit[] = [];
  readonly addedFiles: string[] = [];
  /** A person has let some of the changed tests change. */
  hasAllowedEdits = false;
  readonly weakenings: Weakening[];

  constructor(
    changes: readonly FileChange[],
    readonly isAllowed: (path: string) => boolean,
  ) {
    for (const change of changes) this.#add(change, isAllowed(change.path));
    this.weakenings = weakeningsAmong(this.tests.filter(({ path }) => isCode(path))).filter(({ path }) =>
      this.oldTests.has(path),
    );
  }

  /** The titles of old tests that no changed file has any longer. */
  get renamed(): string[] {
    const kept = new Set(this.tests.flatMap(({ now }) => titlesIn(now)));
    return this.tests.flatMap(({ before }) => titlesIn(before)).filter((title) => !kept.has(title));
  }

  /** Whether the old files that `weakenings` cannot judge, which are data and helpers, still have all their lines. */
  get onlyAdds(): boolean {
    return this.tests.every(({ path, before, now }) => {
      if (!before.trim() || (isCode(path) && hasAssertions(path, before))) return true;
      const [old, kept] = [before.trimEnd().split("\n"), new Set(now.split("\n"))];
      return old.every((line) => kept.has(line));
    });
  }

  /** The edits to old tests as a diff: those that take lines out, or all of them if none does. */
  hunks(): string {
    const edited =
      this.weakenings.length > 0 ? this.weakenings : this.tests.filter(({ path }) => this.oldTests.has(path));
    const all = edited.flatMap(({ path, before, now }) => {
      const patch = structuredPatch("", "", before, now, "", "", { context: 2, timeout: MAX_DIFF_MS });
      return (patch?.hunks ?? [{ lines: ["(too large to compare)"] }]).map(({ lines }) => [`${path}:`, ...lines]);
    });
    const removing = all.filter((lines) => lines.some((line) => line.startsWith("-")));
    return clip((removing.length > 0 ? removing : all).flat().join("\n"), MAX_HUNKS_LENGTH);
  }

  #add({ path, before, now }: FileChange, isAllowed: boolean): void {
    const [from, to] = [textOf(before), textOf(now)];
    const isTest = isTestPath(path);
    const isMixed = !isTest && path.endsWith(".rs") && rustTestsOf(from) !== rustTestsOf(to);
    const holding = (text: string): Entry => ({ ...((now ?? before) as Entry), bytes: Buffer.from(text) });
    const editOf = (partOf: (text: string) => string): TestEdit =>
      isMixed ? { path, before: partOf(from), now: partOf(to) } : { path, before: from, now: to };
    if (!isTest) {
      this.code.push(editOf((text) => withRustTests(text, "")));
      this.oldCode.set(path, isMixed && before ? holding(withRustTests(from, to)) : before);
    }
    if (!isTest && !isMixed) return;
    this.tests.push(editOf(rustTestsOf));
    if (isAllowed) this.hasAllowedEdits = true;
    else if (before) this.oldTests.set(path, isMixed ? holding(withRustTests(to, from)) : before);
    else if (isTest) this.addedFiles.push(path);
  }
}
