import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { isInside } from "../../core/paths.js";
import { isUnder, withSlashes } from "../../system/files/paths.js";
import type { Rewrite } from "../../system/process/environment.js";
import { runProcess } from "../../system/process/run-process.js";
import { REPOSITORY_VARIABLE } from "../git/git.js";
import type { Source } from "./source.js";

const PLACES = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "PWD", "INIT_CWD"];
/** What npx or a test runner told this process about the person's own package. */
const OF_THIS_PROCESS = /^(npm_(package_|lifecycle_|config_local_prefix)|NODE_TEST_CONTEXT$)/;
const PYTHON_PROJECT = ["pyproject.toml", "setup.py"];
const IMPORT_ROOTS = `import os, sys
print("\\n".join(sys.path))
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):
        for path in getattr(module, "MAPPING", {}).values(): print(os.path.dirname(path))`;

/** The folders of the repository that `pip install -e` has put on Python's path. The checks would import them, and not the work. */
async function editableRoots({ git, prefix, installs }: Source): Promise<string[]> {
  if (!["", prefix].some((dir) => PYTHON_PROJECT.some((name) => existsSync(join(git.dir, dir, name))))) return [];
  const command = process.platform === "win32" ? "python" : "python3";
  const { stdout } = await runProcess({ command, args: ["-c", IMPORT_ROOTS], cwd: tmpdir(), timeoutMs: 30_000 });
  const copied = withSlashes(installs);
  return stdout
    .split(/\r?\n/)
    .filter((path) => isAbsolute(path) && isInside(git.dir, path) && !isUnder(copied, relative(git.dir, path)));
}

/** Points an active virtual environment and the like at the worktree, so that nothing installs into the person's. */
export async function environmentFor(source: Source, worktree: string): Promise<Rewrite> {
  const top = source.git.dir;
  const roots = await editableRoots(source);
  const moved = (path: string): string => {
    const there = isAbsolute(path) && isInside(top, path) && join(worktree, relative(top, path));
    return there && existsSync(there) ? there : path;
  };
  return (given) => {
    const isKept = (name: string) => !OF_THIS_PROCESS.test(name) && !REPOSITORY_VARIABLE.test(name);
    const env = Object.fromEntries(Object.entries(given).filter(([name]) => isKept(name)));
    if (roots.length > 0) env.PYTHONPATH = [env.PYTHONPATH ?? [], roots].flat().join(delimiter);
    for (const name of PLACES) if (env[name]) env[name] = env[name].split(delimiter).map(moved).join(delimiter);
    // An agent program may tie its rules to the repository's path. A linked worktree also goes by the main one's.
    const originals = [resolve(top, source.prefix), top, dirname(source.commonDir)];
    return { ...env, HARNESS_KIT_COPY: worktree, HARNESS_KIT_COPY_OF: originals.join(delimiter) };
  };
}
