import { appendFileSync, existsSync, lstatSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { Git } from "../../workspace/git/git.js";
import { locate } from "../../workspace/git-snapshots/locate.js";

/** A repository that the harness makes has no .gitignore yet. These keep a person's or an agent's `git add -A` safe. */
const EXCLUDED = [
  ...["node_modules/", ".venv/"],
  ...[".env", ".env.*", "*.env", ".envrc", ".netrc", "id_rsa", "id_ecdsa", "id_ed25519"],
  ...["example", "sample", "template"].flatMap((word) => [`!.env.${word}`, `!.env.*.${word}`, `!${word}.env`]),
];

/** The repository whose top is `dir`, if there is one. */
export async function findRepository(dir: string): Promise<Git | undefined> {
  const dotGit = join(dir, ".git");
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const found = lstatSync(dotGit, { throwIfNoEntry: false });
  if (!found) return undefined;
  if (found.isDirectory()) return new Git(dir, dotGit);
  return new Git(dir, resolve(dir, await new Git(dir, dotGit).run(["rev-parse", "--absolute-git-dir"])));
}

/** A repository of its own would hide the folder's changes from the one that tracks it. */
export async function assertNotTracked(dir: string, listPath: string): Promise<void> {
  const outer = existsSync(dir) ? await locate(dir) : undefined;
  if (!outer || !(outer.tree || (await outer.git.ask(["ls-files", "--", `:(literal)${outer.prefix}`])))) return;
  throw new HarnessError(
    "INVALID_OPTIONS",
    `runProject: ${dir} is a folder of the repository ${outer.git.dir}, and a project needs the top of one. Nothing ` +
      `was changed; give that as dir, with featureList: ${JSON.stringify(outer.prefix + listPath)}.`,
  );
}

/** The repository that `initRepository` will make in `dir`. Throws if git is not installed. */
export async function plannedRepository(dir: string): Promise<Git> {
  const git = new Git(dir, join(dir, ".git"));
  await git.run(["version"], { asPerson: true });
  return git;
}

/** Makes the repository, or finishes making it. */
export async function initRepository(git: Git): Promise<void> {
  await git.run(["init", "--quiet", "."], { asPerson: true });
  mkdirSync(join(git.gitDir, "info"), { recursive: true });
  appendFileSync(join(git.gitDir, "info", "exclude"), `\n${EXCLUDED.join("\n")}\n`);
}

/** Fallback settings for user.name and user.email, where they are not set. The repository's are left alone. */
export async function missingIdentity(git: Git): Promise<string[]> {
  const set = (await git.ask(["config", "--get-regexp", String.raw`^user\.(name|email)$`, "."])) ?? "";
  const fallbacks = Object.entries({
    "user.name": "harness-kit",
    "user.email": process.env.EMAIL || "harness-kit@localhost",
  });
  return fallbacks.filter(([name]) => !set.includes(`${name} `)).map((pair) => pair.join("="));
}
