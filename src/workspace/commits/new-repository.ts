import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { Git } from "../git/git.js";
import { locate } from "../git/locate.js";

/** A repository that the harness makes has no .gitignore yet. These rules keep a person's or an agent's `git add -A` safe. */
const EXCLUDED = [
  ...["node_modules/", ".venv/"],
  ...[".env", ".env.*", "*.env", ".envrc", ".netrc", "id_rsa", "id_ecdsa", "id_ed25519"],
  ...["example", "sample", "template"].flatMap((word) => [`!.env.${word}`, `!.env.*.${word}`, `!${word}.env`]),
];

/** Refuses a folder that an outer repository tracks, since a repository of its own would hide its changes from that one. */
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
  await git.run(["version"], { withUserSetup: true });
  return git;
}

/** Makes the repository, or finishes making it. */
export async function initRepository(git: Git): Promise<void> {
  await git.run(["init", "--quiet", "."], { withUserSetup: true });
  mkdirSync(join(git.gitDir, "info"), { recursive: true });
  appendFileSync(join(git.gitDir, "info", "exclude"), `\n${EXCLUDED.join("\n")}\n`);
}
