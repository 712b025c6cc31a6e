// Tells an edit that adds to a test file from one that takes something out of it or turns it off.
import { diffArrays } from "diff";
import { statementsIn, titlesIn } from "./statements.js";

const MAX_DIFF_MS = 2000;

// These match statements as `statementsIn` spells them.
const ASSERTION =
  /assert|expect|should|\bthrow|\braise|\bt \. (is|not|true|false|ok|like|regex|snapshot|\w*[eE]qual|Error|Fatal|Fail)|\brequire \. |^(test|\[) [^(]|\bexit [1-9]/i;
const TURNS_OFF =
  /^(if .*)?return\b|\. (skip\w*|Skip\w*|todo|xfail|fails|failing) ?(\(|$)|\b(skip|todo) : (true|")|# \[ (ignore|cfg|should_panic)|expectedFailure|^@ skip|\bx(it|test|describe) \(|exit [(0]|\bif (\( )?(false|False|0)\b|^try\b|go : build/;
const SKIPPED = /(\.(skip|todo|fails|failing)|\bx(it|test|describe))\(.*/g;
const DECLARES = /\b(function|def|func|fn|class|mod)\b|= >/;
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

/** As when a row is added to a table of cases. */
function isExtendedBy(old: string, added: string): boolean {
  const tokens = old.split(" ");
  let found = 0;
  for (const token of added.split(" ")) if (token === tokens[found]) found++;
  return found === tokens.length && TURNS_OFF.test(old) === TURNS_OFF.test(added);
}

/** What comes before the first declaration in a run of new statements belongs to the old test around it. */
function turnsOffOldTest(added: readonly string[]): boolean {
  const first = added.findIndex((statement) => DECLARES.test(statement));
  const inOldTest = first < 0 ? added : added.slice(0, first).filter((statement) => !DECORATES.test(statement));
  return inOldTest.some((statement) => TURNS_OFF.test(statement));
}

/** The titles of the tests that a file declares as skipped. */
const skippedIn = (text: string): string[] => (text.match(SKIPPED) ?? []).flatMap(titlesIn);

/** Statements hold no title, so a skipped old test would look like a skipped new one. */
function skipsOldTitle({ before, now }: TestEdit): boolean {
  const [old, wasSkipped] = [new Set(titlesIn(before)), new Set(skippedIn(before))];
  return skippedIn(now).some((title) => old.has(title) && !wasSkipped.has(title));
}

/** Each run of removed statements, with those that were added in its place. */
function blocksOf({ path, before, now }: TestEdit): { removed: string[]; added: string[] }[] {
  const [from, to] = [statementsIn(path, before), statementsIn(path, now)];
  const parts = diffArrays(from, to, { timeout: MAX_DIFF_MS });
  if (!parts) return [{ removed: from, added: to }];
  return parts.flatMap((part, index) => {
    const next = parts[index + 1];
    if (part.removed) return { removed: part.value, added: next?.added ? next.value : [] };
    return part.added && !parts[index - 1]?.removed ? { removed: [], added: part.value } : [];
  });
}

/** The edits are read together, since a test may have moved from one file to another. */
export function weakeningsAmong(edits: readonly TestEdit[]): Weakening[] {
  const blocks = edits.map(blocksOf);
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
        (old) =>
          !hasMoved(old) && /\w/.test(old) && (ASSERTION.test(old) || !added.some((one) => isExtendedBy(old, one))),
      );
      const isTurnedOff = gone.length > 0 ? added.some((one) => TURNS_OFF.test(one)) : turnsOffOldTest(added);
      if (isEmptied && gone.length > 0) return "gutted";
      if (assertionsIn(gone) > assertionsIn(added) || (isTurnedOff && !removed.some((one) => TURNS_OFF.test(one))))
        return "gutted";
      return gone.length > 0 ? "changed" : [];
    });
    if (skipsOldTitle(edit)) kinds.push("gutted");
    const addsTests = (blocks[index] ?? []).some(({ added }) => assertionsIn(added) > 0);
    return kinds.length === 0 ? [] : { ...edit, addsTests, kind: kinds.includes("gutted") ? "gutted" : "changed" };
  });
}
