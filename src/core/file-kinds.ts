// Tells work from what tools leave beside it, by name alone. Paths are relative, with forward slashes.

/** Installed packages and repositories. No snapshot holds them, at any depth, and no restore changes what is in them. */
export const isNeverSaved = (name: string): boolean => name === "node_modules" || name === ".git";
export const isInNeverSaved = (path: string): boolean => path.split("/").some(isNeverSaved);

/** Whether the last name in a path is one that people give to a directory of installed packages. */
export const isNamedAsEnvironment = (path: string): boolean => /(^|\/)(node_modules|\.?v?env[^/]*)$/.test(path);

/** These never hold work. They are the only files that the harness deletes without keeping a copy, so add with care. */
export const CACHES: readonly string[] = ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"];
export const isCache = (name: string): boolean => CACHES.includes(name);
export const isInCache = (path: string): boolean => path.split("/").some(isCache);

/** Builds and test runs write directories of these names, but a project may also keep its own files in one. */
export const isBuildOutput = (name: string): boolean =>
  /^(dist|build|out|target|coverage|vendor|\.(next|nuxt|tox|nox|cache))$/.test(name);

/** Tools own what has these names, so code in it is nobody's work. `dist` is not one, since a check may run it. */
export const belongsToTool = (name: string): boolean =>
  /^(\..*|target|coverage|htmlcov|venv)$/.test(name) || isCache(name) || isNeverSaved(name);

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|css|py|rb|pl|php|go|rs|java|kt|swift|cs|c|cc|cpp|h|hpp|lua|sh|bash|bats|sql|feature|wasm)$/;

/** Whether a file is code that a person or a generator may have written. */
export const isCode = (path: string): boolean => CODE.test(path) && !path.split("/").some(belongsToTool);

const REPORT = new RegExp(
  [
    String.raw`(^|/)\.(hypothesis|tox|nyc_output|cache|turbo|gradle)/`,
    "(^|/)(htmlcov|lcov-report|playwright-report|test-results|(surefire|failsafe)-reports)/",
    String.raw`(^|/)coverage/([^/]+\.(json|xml|info)|.*\.html|tmp/.*)$`,
    String.raw`(^|/)(\.coverage|\.eslintcache|\.stylelintcache|lcov\.info|coverage\.(xml|out))$`,
    String.raw`(^|/)(junit[^/]*|TEST-[^/]+|(test-?)?(report|results))\.xml$`,
    String.raw`\.(pyc|tsbuildinfo|log)$`,
  ].join("|"),
);

/** Tools rewrite these on every run. A generator that ran the tests itself leaves them in its snapshot. */
export const isCacheOrReport = (path: string): boolean => isInCache(path) || REPORT.test(path);
