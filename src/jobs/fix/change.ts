import type { Verdict } from "../../evaluators/verdict.js";
import type { Source } from "../../workspace/checkout/source.js";
import { pathsIn } from "../../workspace/git/trees.js";
import { changesDependencies, staleLockfiles, undeclaredImports } from "../../workspace/protect/dependencies.js";
import { matcherOf } from "../../workspace/protect/globs.js";
import { type FileChange, TestChanges } from "../../workspace/protect/test-changes.js";
import type { ReviewSettings } from "./options.js";

/** A submodule has no mode of its own, and no file to lay over the work. */
export const isFile = ({ before, now }: FileChange): boolean =>
  [before, now].every((one) => !one || one.isLink || one.mode !== 0);

export function testChangesOf(
  changes: readonly FileChange[],
  { allow }: ReviewSettings,
  { prefix }: Source,
): TestChanges {
  return new TestChanges(changes.filter(isFile), matcherOf(allow, prefix));
}

/** The verdict on work in `dir` that would not run after a clean install. `tree` holds the same files. */
export async function installFault(
  { git }: Source,
  { dir, base, tree }: { dir: string; base: string; tree: string },
  { code, tests }: TestChanges,
): Promise<Verdict | undefined> {
  const problems = code.some(changesDependencies) ? staleLockfiles(dir, code, new Set(await pathsIn(git, tree))) : [];
  for (const edit of [...code, ...tests]) {
    for (const name of undeclaredImports(dir, edit)) {
      // A package that the repository already relied on is not the work's fault.
      const known = await git.ask(["grep", "-l", "-F", "-e", `"${name}`, "-e", `'${name}`, base, "--"]);
      if (!known) problems.push(`${edit.path} imports ${name}, which no package.json names.`);
    }
  }
  if (problems.length === 0) return undefined;
  const fix =
    "Add or change dependencies with the package manager, so that the manifest and the lockfile both name them.";
  return { status: "fail", evidence: `The work would not run after a clean install. ${problems.join(" ")}`, fix };
}
