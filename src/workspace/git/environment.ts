import { isSecret } from "../../core/secrets.js";

/** These name another repository, or change how paths are read. A harness that runs inside a git hook has them set. */
const MISLEADING = new RegExp(
  `^GIT_(${[
    "DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|INTERNAL_SUPER_PREFIX|NAMESPACE|CONFIG",
    "OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|GRAFT_FILE|SHALLOW_FILE|[A-Z]+_PATHSPECS",
  ].join("|")})$`,
);
/** Git refuses to run if one of a numbered set is missing. */
const SETTINGS = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/;

/** What the person's own git would get, for its hooks, filters and signing, less the secrets not named in `passEnv`. */
export function gitEnvironment(passEnv: readonly string[]): Record<string, string | undefined> {
  const isPassed = ([name, value = ""]: [string, string | undefined]): boolean =>
    !MISLEADING.test(name) && (SETTINGS.test(name) || passEnv.includes(name) || !isSecret(name, value));
  return Object.fromEntries(Object.entries(process.env).filter(isPassed));
}
