// What is protected by default. The paths have forward slashes. Case is ignored, as some disks ignore it.

const named = (...names: string[]): RegExp => new RegExp(`(^|/)(${names.join("|")})$`, "i");
const raw = String.raw;

/** Packages that are committed. Those that exist are protected, and new ones are allowed. */
export const VENDORED = named(raw`node_modules/[^.].*|vendor/(?!modules\.txt$|composer/).+`);

/** Tests and their data. The work may add to them, but what they prove must still hold. */
const TEST = named(
  "(tests?|spec|e2e|test[-_]?data|fixtures?|goldens?|__(tests?|snapshots|fixtures)__|[^/]+[._-]tests)/.+",
  raw`(?![^/]+\.(mdx?|rst|s?css)$)([^/]+[._-](tests?|spec)(-d)?\.[^/]+|tests?([_-][^/]+)?\.\w+)|[^/]+\.test\.md|[^/]+\.(snap|golden|bats|feature)`,
  raw`setup-?tests?\.\w+`,
);

export const isTestPath = (path: string): boolean => TEST.test(path) && !VENDORED.test(path);

export interface Toolchain {
  /** Files that decide how checks run. A new one can turn a check off as well as a changed one can. */
  settings: RegExp;
  /** Files that hold such settings beside other things. */
  manifest?: RegExp;
  /** The extensions of its tests. */
  code?: RegExp;
}

export const TOOLCHAINS: Record<string, Toolchain> = {
  node: {
    settings: named(
      raw`\.(npmrc|yarnrc(\.yml)?|pnpmfile\.c?js|nvmrc|node-version|swcrc|(eslint|prettier)ignore)|\.yarn/(releases|plugins)/.+`,
      raw`pnpm-workspace\.yaml|bunfig\.toml|(turbo|nx|lerna|biome|jasmine|[jt]sconfig(\.[^/]+)?)\.jsonc?|__mocks__/.+`,
      raw`(jest|vitest|vite|ava|playwright|cypress|karma|babel|eslint)([.-][^/]+)?\.(conf|config|setup|workspace|projects)(\.[^/]+)?\.\w+`,
      raw`\.(mocha|tap|c8|nyc|babel|eslint)rc(\.\w+)?|node\.config\.json`,
    ),
    manifest: named(raw`package\.json|deno\.json`),
    code: /\.[cm]?[jt]sx?$/,
  },
  python: {
    settings: named(
      raw`(conftest|noxfile|(site|user)customize)\.py|\.?(pytest|tox|mypy|ruff|uv|pip)\.(ini|toml|conf)|site-packages/[^/]+\.pth`,
      raw`\.(coveragerc|flake8|pylintrc|python-version)|pyrightconfig\.json|[^/]+\.(dist|egg)-info/entry_points\.txt`,
    ),
    manifest: named(raw`pyproject\.toml|setup\.cfg`),
    code: /\.py$/,
  },
  go: { settings: named(raw`go\.work|\.golangci\.\w+`), manifest: named(raw`go\.mod`), code: /\.go$/ },
  rust: {
    settings: named(raw`\.cargo/config(\.toml)?|rust-toolchain(\.toml)?|\.?clippy\.toml|\.config/nextest\.toml`),
    manifest: named(raw`Cargo\.toml`),
    code: /\.rs$/,
  },
  make: { settings: named(raw`(GNU)?makefile|[^/]+\.mk|\.?justfile|Taskfile\.ya?ml|Rakefile`) },
  others: { settings: named(raw`\.rspec|phpunit\.xml(\.dist)?|(gradlew|mvnw)(\.\w+)?|\.mvn/.+`) },
  ci: {
    settings: named(
      raw`\.(github/(workflows|actions)|circleci|buildkite|ci)/.+|\.husky/(?!_/).+|Jenkinsfile`,
      raw`(\.gitlab-ci|\.travis|azure-pipelines|bitbucket-pipelines|\.pre-commit-config)\.ya?ml`,
    ),
  },
};

/** `python -m pytest` imports from the current directory first. A module inside a package cannot shadow it. */
export const PYTHON_RUNNER = /^(_?pytest|unittest|pluggy)(\.py|\/__(init|main)__\.py)$/;
/** In a new Go test file, these functions run before the other tests of its package, or instead of them. */
export const GO_TEST_HOOK = /^\s*func\s+(TestMain|init)\s*\(/m;
/** One case's directory among the data of tests. */
export const FIXTURE = named("(fixtures?|__fixtures__|test[-_]?data)/[^/.][^/]*");
