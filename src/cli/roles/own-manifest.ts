import { existsSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import type { Evaluator } from "../../entries/index.js";

/** Tools that search upwards for their manifest, and then run whatever it describes. */
const SEARCH_UPWARDS: [uses: RegExp, manifest: string][] = [
  [
    /(^|[\s"'(])((npm|pnpm|bun)\s(.*\s)?(t|tst|test|run|run-script|start)|pnpm|yarn|jest|ava)([\s"')]|$)/,
    "package.json",
  ],
  [/(^|[\s"'(])cargo\s/, "Cargo.toml"],
];
const NAMES_A_PLACE = /\s(--(prefix|dir|cwd|manifest-path|rootDir)|-C)[\s=]/;

function nearest(dir: string, name: string): string | undefined {
  if (existsSync(join(dir, name))) return dir;
  return dirname(dir) === dir ? undefined : nearest(dirname(dir), name);
}

/** The manifest that the line would find above `outputDir`, because there is none in it. */
function manifestAbove(line: string, outputDir: string): string | undefined {
  const isInWork = (dir: string) => `${dir}${sep}`.startsWith(outputDir + sep);
  let dir = outputDir;
  for (const part of line.split(/[;&|\n]+/)) {
    dir = resolve(dir, /(?:^|[\s"'(])cd\s+["']?([^\s"']+)/.exec(part)?.[1] ?? ".");
    const [, manifest] = SEARCH_UPWARDS.find(([uses]) => uses.test(part)) ?? [];
    const found = manifest && isInWork(dir) && !NAMES_A_PLACE.test(part) && nearest(dir, manifest);
    if (found && !isInWork(found)) return manifest;
  }
  return undefined;
}

/** Fails where the check would pass or fail the package that the work directory happens to lie in. */
export function onOwnManifest(line: string, check: Evaluator<string>): Evaluator<string> {
  return {
    version: check.version,
    evaluate: async (submission) => {
      const manifest = manifestAbove(line, submission.outputDir);
      if (!manifest) return check.evaluate(submission);
      const evidence = `The work has no ${manifest}, so ${line} would check a package above it and not the work. If that package is what you want changed, use harness-kit fix.`;
      const fix = `Create ${manifest} in the current directory, so that ${line} checks your work.`;
      return submission.criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix }));
    },
  };
}
