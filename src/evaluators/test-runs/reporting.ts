// Makes test runners name each test in their logs. It works through the environment, so it reaches them behind any script.
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import which from "which";
import { removeTree } from "../../system/files/tree.js";
import { type Rewrite, rewritten, withEnvironment } from "../../system/process/environment.js";
import { quoted } from "../../system/process/shell.js";

/** No variable chooses the reporter of these runners, so this adds arguments as Node starts one. A runner that a test starts is left alone. */
const PRELOAD = String.raw`const flags = {
  jest: ["--json"],
  vitest: ["--reporter=default", "--reporter=json"],
  mocha: ["--reporter=spec", "--no-bail"],
  ava: ["--tap"],
};
const path = (process.argv[1] || "").replace(/\\/g, "/");
const found = /node_modules\/(?:\.bin\/_?(\w+)|(\w+)\/(?:bin\/|entrypoints\/)?(?:_?\2|cli)(?:\.[cm]?js)?)$/.exec(path);
const added = found && Object.hasOwn(flags, found[1] || found[2]) && flags[found[1] || found[2]];
if (added && !process.env.HARNESS_KIT_REPORTING) {
  process.env.HARNESS_KIT_REPORTING = "1";
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}
`;

const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(" ");

/** Cargo has no variable for this either. It can be done only where the line itself calls Cargo. */
export const withEveryTestNamed = (line: string): string =>
  line.replace(/(?<=^|[;&] *)cargo test\b[^;&|'"]*/g, (call) =>
    call.replace(/ (-q|--quiet|--no-fail-fast)(?= |$)/g, "").replace("cargo test", "$& --no-fail-fast"),
  );

/** Every program that `work` starts gets the settings. */
export async function withTestsNamed<T>(work: () => Promise<T>): Promise<T> {
  const dir = await mkdtemp(join(tmpdir(), "harness-kit-reporting-"));
  try {
    const preload = `--require ${JSON.stringify(join(dir, "preload.cjs"))}`;
    await writeFile(join(dir, "preload.cjs"), PRELOAD);
    // Scripts often set NODE_OPTIONS themselves, as for jest's ES modules. This `node` adds the preload back.
    const node =
      process.platform !== "win32" && which.sync("node", { nothrow: true, path: rewritten(process.env).PATH });
    const shim = `#!/bin/sh\nNODE_OPTIONS="$NODE_OPTIONS "${quoted(preload)} exec ${quoted(node || "")} "$@"\n`;
    if (node) await writeFile(join(dir, "node"), shim, { mode: 0o755 });
    const naming: Rewrite = ({ HARNESS_KIT_REPORTING: _outer, ...env }) => ({
      ...env,
      ...(node && { PATH: [dir, env.PATH].join(delimiter) }),
      NODE_OPTIONS: joined(env.NODE_OPTIONS, preload),
      // A check's own -q undoes the first of these, and its own -r the second.
      PYTEST_ADDOPTS: joined(env.PYTEST_ADDOPTS, "-v -rfEp"),
      GOFLAGS: joined(env.GOFLAGS, "-v"),
    });
    return await withEnvironment(naming, work);
  } finally {
    await removeTree(dir);
  }
}
