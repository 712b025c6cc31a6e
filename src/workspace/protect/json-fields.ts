import { isDeepStrictEqual } from "node:util";

type Fields = Record<string, unknown>;

const SETTINGS = [
  ...["scripts", "tasks", "config", "wireit", "workspaces", "packageManager", "volta", "devEngines"],
  ...["test", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc", "babel", "eslintConfig", "eslintIgnore"],
  ...["overrides", "resolutions", "pnpm"],
];
const DEPENDENCIES = ["dependencies", "devDependencies", "optionalDependencies"];
const NPM_INIT_TEST = /no test specified/;

export interface JsonRules {
  /** Lets new scripts stay, unless npm would run them around one that was there. */
  allowsNewScripts: boolean;
  isInstalled: (name: string) => boolean;
}

const fieldsOf = (value: unknown): Fields => (typeof value === "object" ? { ...value } : {});
const parse = (text: string): Fields => fieldsOf(JSON.parse(text.replace(/^\ufeff/, "")));

function withNewScripts(before: Fields, now: Fields): Fields {
  const kept = Object.fromEntries(Object.entries(before).filter(([, line]) => !NPM_INIT_TEST.test(String(line))));
  const added = Object.entries(now).filter(([name]) => !Object.hasOwn(kept, name.replace(/^(pre|post)/, "")));
  return { ...before, ...Object.fromEntries(added), ...kept };
}

/** A package.json with its scripts and runner settings as they were. Throws if either text is not JSON. */
export function withJsonFields(beforeText: string, nowText: string, rules: JsonRules): string {
  const [before, now, wanted] = [parse(beforeText || "{}"), parse(nowText), parse(nowText)];
  for (const key of SETTINGS) {
    if (key === "scripts" && rules.allowsNewScripts && now.scripts) {
      wanted.scripts = withNewScripts(fieldsOf(before.scripts), fieldsOf(now.scripts));
    } else if (key in before) wanted[key] = before[key];
    else delete wanted[key];
  }
  // The checks run on the installed version, so another in the manifest would be one that nothing has checked.
  for (const key of DEPENDENCIES) {
    for (const [name, range] of Object.entries(fieldsOf(before[key]))) {
      if (name in fieldsOf(now[key]) && rules.isInstalled(name))
        wanted[key] = { ...fieldsOf(wanted[key]), [name]: range };
    }
  }
  if (isDeepStrictEqual(wanted, now)) return nowText;
  if (beforeText && isDeepStrictEqual(wanted, before)) return beforeText;
  const text = JSON.stringify(wanted, null, /^[ \t]+(?=")/m.exec(nowText)?.[0]) + (/\n$/.test(nowText) ? "\n" : "");
  return nowText.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}
