import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import type { RoleFlags } from "./flags.js";
import { Misuse } from "./misuse.js";

export const CONFIG_NAMES = ["ts", "mts", "js", "mjs"].map((extension) => `harness.config.${extension}`);
const ROLE_FLAGS = {
  passEnv: "--pass-env",
  agent: "--agent",
  judge: "--judge",
  check: "--check",
  model: "--model",
  judgeModel: "--judge-model",
  baseUrl: "--base-url",
  tools: "--tools or --no-tools",
};

export const isConfig = (path: string): boolean => /\.[cm]?[jt]s$/i.test(path);

export const firstThatExists = (names: string[]): string | undefined => names.find((name) => existsSync(name));

/** The config then shares this command's copy of the package, and needs none of its own. */
function ownEntries(): Record<string, string> {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("harness-kit/package.json");
  const entries = Object.entries<{ default?: string }>(require(manifest).exports);
  return Object.fromEntries(
    entries.map(([path, target]) => [`harness-kit${path.slice(1)}`, resolve(manifest, "..", target.default ?? path)]),
  );
}

/** The default export of a config: options, or a function that makes them. */
export async function loadConfig(path: string, flags: RoleFlags): Promise<Record<string, unknown>> {
  const [, flag] = Object.entries(ROLE_FLAGS).find(([name]) => flags[name as keyof RoleFlags] !== undefined) ?? [];
  if (flags.wait === false) throw new Misuse(`--no-wait does not go with a config: set wait: false in ${path}.`);
  if (flag) throw new Misuse(`${flag} does not go with a config: ${path} names its own generator and evaluator.`);
  const { createJiti } = await import("jiti");
  const jiti = createJiti(import.meta.url, { alias: ownEntries(), fsCache: false, interopDefault: false });
  let config: unknown;
  try {
    const module = await jiti.import<{ default?: unknown; generator?: unknown }>(resolve(path));
    const exported = module.default ?? (module.generator ? module : undefined);
    config = await (typeof exported === "function" ? exported() : exported);
  } catch (thrown) {
    const { message = String(thrown), stack = "" } = (thrown ?? {}) as Partial<Error>;
    const place = stack.split("\n").find((line) => /^\s+at /.test(line) && line.includes(resolve(path)));
    throw new Misuse(
      `${path} could not be loaded: ${message.split("\nRequire stack:")[0]}${place ? `\n${place}` : ""}`,
    );
  }
  if (typeof config === "object" && config !== null) return config as Record<string, unknown>;
  throw new Misuse(
    `${path} has no options as its default export. Write: export default { generator, evaluator, ... }.`,
  );
}
