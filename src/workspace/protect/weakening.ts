// Tells an edit that adds to a test file from one that takes something out of it or turns it off.
import { diffArrays } from "diff";
import { statementsIn, titlesIn } from "./statements.js";

const MAX_DIFF_MS = 2000;

// These match statements as `statementsIn` spells them.
const ASSERTION =
  /assert|expect|should|\bthrow|\braise|\bt \. (is|not|true|false|ok|like|regex|snapshot|\w*[eE]qual|Error|Fatal|Fail)|\brequire \. |^(test|\[) [^(]|\bexit [1-9]/i;
/** Where a statement begins to assert or to decide. A word such as `expected` only names a column of a table. */
const VERDICT =
  /(?<![^ ])(?:(?:debug_)?assert\w*|expect\w* [(.]|\. should|(?:t|require) \. \w+ \(|throw|raise|exit|(?:el)?if|while)(?![^ ])|^test [^(.]|^\[ .*\]$/;
const TURNS_OFF =
  /^(if .*)?return\b|\. (skip\w*|Skip\w*|todo|xfail|fails|failing) ?(\(|$)|\b(skip|todo) : (true|")|# \[ (ignore|cfg|should_panic)|expectedFailure|^@ skip|\bx(it|test|describe) \(|exit [(0]|\bif (\( )?(false|False|0)\b|^try\b|go : build/;
const SKIPPED = /(\.(skip|todo|fails|failing)|\bx(it|test|describe))\(.*/g;
const DECLARES = /\b(function|def|func|fn|class|mod)\b|= >/;
const QUOTED = /"(?:\\ .|[^"\\])*"/g;
const CATCHES = /^(\} )?(catch|except|finally)\b/;
const DECORATES = /^(@|# \[)/;

/** A test file's text, before and after. A file that is not there is empty. */
export interface TestEdit {
  path: string;
  before: string;
  now: string;
}

/** `gutted`: it has lost assertions, or an old test was turned off. `changed`: an old statement now says something else. */
export interface Weakening extends TestEdit {
  kind: "gutted" | "changed";
  /** It also has new assertions, which would be lost if it were put back. */
  addsTests: boolean;
}

export const hasAssertions = (path: string, text: string): boolean =>
  statementsIn(path, text).some((one) => ASSERTION.test(one));

/** As when a row is added to a table of cases. What the statement asserts must stay as it was. */
function isExtendedBy(old: string, added: string): boolean {
  const verdictOf = (statement: string): string => {
    const start = statement.replace(QUOTED, (text) => "_".repeat(text.length)).search(VERDICT);
    return start < 0 ? "" : statement.slice(start);
  };
  const headOf = (statement: string): string => statement.split(/ ?[()[\]{}]/, 1).join();
  const isRows = verdictOf(old) === "" && old.includes(" , ");
  if (ASSERTION.test(old) && !isRows && headOf(old) !== headOf(added)) return false;
  // The brackets that closed a table now come after its new rows.
  const tokens = old.replace(/(?: [)\]}]){1,20}$/, "").split(" ");
  let found = 0;
  for (const token of added.split(" ")) if (token === tokens[found]) found++;
  return (
    found === tokens.length && verdictOf(old) === verdictOf(added) && TURNS_OFF.test(old) === TURNS_OFF.test(added)
  );
}

/** What comes before the first declaration in a run of new statements belongs to the old test around it. */
function turnsOffOldTest(added: readonly string[]): boolean {
  const first = added.findIndex((statement) => DECLARES.test(statement));
  const inOldTest = first < 0 ? added : added.slice(0, first).filter((statement) => !DECORATES.test(statement));
  // A `try` that ends among the new statements holds none of the old ones.
  const end = added.findLastIndex((statement) => CATCHES.test(statement));
  const isClosed = (statement: string): boolean => /^try\b/.test(statement) && added.lastIndexOf(statement) < end;
  return inOldTest.some((statement) => TURNS_OFF.test(statement) && !isClosed(statement));
}

/** The titles of the tests that a file declares as skipped. */
const skippedIn = (text: string): string[] => (text.match(SKIPPED) ?? []).flatMap(titlesIn);

/** A skipped old test can look like a skipped new one, except for its title. */
function skipsOldTitle({ before, now }: TestEdit): boolean {
  const [old, wasSkipped] = [new Set(titlesIn(before)), new Set(skippedIn(before))];
  return skippedIn(now).some((title) => old.has(title) && !wasSkipped.has(title));
}

/** Marks the titles that stay. Without them, the start of a new test could be taken for that of the old one after it. */
function marksOf(edits: readonly TestEdit[]): Map<string, string> {
  const kept = new Set(edits.flatMap(({ now }) => titlesIn(now)));
  const titles = edits.flatMap(({ before }) => titlesIn(before)).filter((title) => kept.has(title));
  return new Map(titles.map((title, index) => [title, `_${index}`]));
}

/** Each run of removed statements, with those that were added in its place. */
function blocksOf(
  { path, before, now }: TestEdit,
  marks: Map<string, string>,
): { removed: string[]; added: string[] }[] {
  const [from, to] = [statementsIn(path, before, marks), statementsIn(path, now, marks)];
  const parts = diffArrays(from, to, { timeout: MAX_DIFF_MS });
  if (!parts) return [{ removed: from, added: to }];
  return parts.flatMap((part, index) => {
    const [next, afterNext] = [parts[index + 1], parts[index + 2]];
    // A new test that shares a decorator with the old one after it is split in two there.
    const isAddition = part.added && !parts[index - 1]?.removed;
    if (isAddition && next && afterNext?.added && [...part.value, ...next.value].every((one) => DECORATES.test(one))) {
      afterNext.value = [...part.value, ...afterNext.value];
      return [];
    }
    if (part.removed) return { removed: part.value, added: next?.added ? next.value : [] };
    return isAddition ? { removed: [], added: part.value } : [];
  });
}

/** The edits are read together, since a test may have moved from one file to another. */
export function weakeningsAmong(edits: readonly TestEdit[]): Weakening[] {
  const marks = marksOf(edits);
  const blocks = edits.map((edit) => blocksOf(edit, marks));
  const spare = new Map<string, number>();
  for (const statement of blocks.flat().flatMap(({ added }) => added))
    spare.set(statement, (spare.get(statement) ?? 0) + 1);
  const hasMoved = (statement: string): boolean =>
    (spare.set(statement, (spare.get(statement) ?? 0) - 1).get(statement) ?? 0) >= 0;
  const assertionsIn = (statements: string[]): number => statements.filter((one) => ASSERTION.test(one)).length;

  return edits.flatMap((edit, index) => {
    const isEmptied = statementsIn(edit.path, edit.now).length === 0;
    // Such a file is a helper, or source that is named like a test. A run of the old tests judges a change to it.
    if (!isEmptied && !hasAssertions(edit.path, edit.before)) return [];
    const kinds = (blocks[index] ?? []).flatMap(({ removed, added }) => {
      const gone = removed.filter(
        (old) => !hasMoved(old) && /\w/.test(old) && !added.some((one) => isExtendedBy(old, one)),
      );
      const isTurnedOff = gone.length > 0 ? added.some((one) => TURNS_OFF.test(one)) : turnsOffOldTest(added);
      if (isEmptied && gone.length > 0) return "gutted";
      if (assertionsIn(gone) > assertionsIn(added) || (isTurnedOff && !removed.some((one) => TURNS_OFF.test(one))))
        return "gutted";
      return gone.length > 0 ? "changed" : [];
    });
    if (skipsOldTitle(edit)) kinds.push("gutted");
    // An old assertion with a marker put in front of it, such as `#[ignore]`, is no new test.
    const addsTests = (blocks[index] ?? []).some(({ removed, added }) =>
      added.some((one) => ASSERTION.test(one) && !removed.some((old) => ASSERTION.test(old) && one.endsWith(old))),
    );
    return kinds.length === 0 ? [] : { ...edit, addsTests, kind: kinds.includes("gutted") ? "gutted" : "changed" };
  });
}
