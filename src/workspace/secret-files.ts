import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import {
  ASSIGNMENT,
  CONNECTION_PASSWORD,
  isOpaque,
  KEY_SHAPE,
  knownSecrets,
  PRIVATE_KEY,
  rememberEnvFile,
  URL_PASSWORD,
} from "../core/secrets.js";
import { nameSome } from "../core/text.js";
import { osPath } from "../system/files/paths.js";
import { direntsIn, statsOf } from "../system/files/tree.js";
import { isTestPath } from "./protect/patterns.js";
import { readPart } from "./read-part.js";

const ENV_FILE = /(^|\/)(\.env([._-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)(?<!\.([cm]?[jt]s|py|md))$/i;
/** A file that shows which settings there are, with made-up values. */
const EXAMPLE = /(^|[/._-])(example|sample|template|dist)(\.[^/]*)?$/i;

const isEnvFile = (path: string): boolean => ENV_FILE.test(path) && !EXAMPLE.test(path);

/** `dir` and those above it, up to the top of its repository. Empty if it is in none. */
function upToTop(dir: string): string[] {
  if (existsSync(join(dir, ".git"))) return [dir];
  const above = dirname(dir) === dir ? [] : upToTop(dirname(dir));
  return above.length > 0 ? [dir, ...above] : [];
}

/** Has every scrubber hide the values in the .env files among `paths`, in `dir`, and above it in its repository. */
export function noteEnvFiles(dir: string, paths: readonly string[] = []): void {
  const nearby = [...new Set([dir, ...upToTop(dir)])].flatMap((one) =>
    direntsIn(one, "").map(([name]) => `${one}/${name}`),
  );
  for (const file of [...nearby, ...paths].filter(isEnvFile).map((path) => resolve(dir, path))) {
    try {
      // A password manager may put a pipe there, and reading that would wait.
      if (statSync(file).isFile()) rememberEnvFile(parseEnv(readFileSync(file, "utf8")));
    } catch {
      // What we cannot read, no program that we start can print.
    }
  }
}

const MAX_READ_BYTES = 4_000_000;

const KEY_STORE =
  /(^|\/)([._]netrc|\.(pgpass|htpasswd|git-credentials|vault-token)|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|[^/]+\.(p12|pfx|jks|keystore|ppk|kdbx|tfstate(\.backup)?))$/i;
const CREDENTIALS =
  /(^|\/)(\.?(credentials|secrets?)|([^/]*[._-])?(credentials|secrets?|client_secret[^/]*)\.(json|ya?ml|toml|ini|txt|csv))$/i;
/** Below these, a file named credentials.json is about credentials, and holds none. */
const ABOUT_CREDENTIALS = /(^|\/)(locales?|i18n|lang|messages|translations|templates|schemas?|bin|scripts)\//i;
const KEY_FILE = /\.(pem|key)$/i;
const PUBLIC_PART = /-BEGIN [A-Z0-9 ]*(CERTIFICATE|PUBLIC KEY|PARAMETERS|CRL)/;
/** A tool's settings, which are often committed, and hold a login only now and then. */
const TOOL_SETTINGS =
  /(^|\/)(\.(npmrc|yarnrc(\.yml)?|pypirc|my\.cnf|dockercfg)|\.docker\/config\.json|auth\.json|kubeconfig)$/i;
const LOGIN =
  /^(?![ \t]*[#;]).*(?:token|auth|authident|password|key-data)["']?[ \t]*[:=][ \t]*["']?(?!true\b|false\b)[\w+/]/im;

const SETTINGS = /(^|\/)[^/.]*$|\.(ya?ml|toml|ini|cfg|conf|properties|txt|log|sh|\w*rc)$/i;
const DOCUMENT = /\.(mdx?|rst|adoc)$/i;
const PLACEHOLDER = /example|your|change.?(me|this)|placeholder|replace|redacted|[$<{*…]|\.\.\.|^%/i;
const MADE_UP = /x{4}|0{6}|123456|abcdef|test|fake|mock|dummy|sample/i;
const LOCAL_HOST = /^@(localhost|127\.|0\.0\.0\.0|\[::1\]|host\.docker\.internal|[\w-]+(?![\w.-]))/;

/** Empty for what is not a plain file that we may read. Git stores a link as its target's name. */
function startOf(root: string, path: string): string {
  try {
    const stats = statsOf(root, path);
    return stats?.isFile() ? readPart(osPath(root, path), 0, Math.min(stats.size, MAX_READ_BYTES)).toString() : "";
  } catch {
    return "";
  }
}

/** Whether a file is there to hold secrets, as prod.env is. A file is read only where its name leaves that open. */
export function isCredentialFile(root: string, path: string): boolean {
  if (EXAMPLE.test(path)) return false;
  if (isEnvFile(path) || KEY_STORE.test(path)) return true;
  if (CREDENTIALS.test(path)) return !ABOUT_CREDENTIALS.test(path) && !isTestPath(path);
  if (TOOL_SETTINGS.test(path)) return !ABOUT_CREDENTIALS.test(path) && LOGIN.test(startOf(root, path));
  if (!KEY_FILE.test(path)) return false;
  const text = startOf(root, path);
  return text.includes("PRIVATE KEY") || !PUBLIC_PART.test(text);
}

/** This needs more evidence than the scrubber does: a wrong guess there blanks out a word, and here it holds back a file. */
function hasSecretText(path: string, text: string, known: readonly string[]): boolean {
  const isIllustration = EXAMPLE.test(path) || DOCUMENT.test(path) || isTestPath(path);
  const isReal = (value: string): boolean =>
    isOpaque(value) && !PLACEHOLDER.test(value) && !(isIllustration && MADE_UP.test(value));
  const finds = (pattern: RegExp, applies: (lead: string, after: string) => boolean = () => true): boolean =>
    [...text.matchAll(pattern)].some(({ 0: whole, 1: lead = "", 2: value = "", index }) => {
      const end = index + whole.length;
      return isReal(value) && applies(lead, text.slice(end, end + 99));
    });
  const isKey = (body: string): boolean => body.length > 60 || !PLACEHOLDER.test(body);
  if ([...text.matchAll(PRIVATE_KEY)].some(([, , body = ""]) => isKey(body)) || finds(KEY_SHAPE)) return true;
  // A .env is often a copy of its example, so a value that both have proves nothing.
  if (!EXAMPLE.test(path) && known.some((secret) => text.includes(secret) && isReal(secret))) return true;
  if (isIllustration || text.includes("\0")) return false;
  // In code, a value with no quotes is a variable.
  const isSettings = SETTINGS.test(path);
  return (
    finds(URL_PASSWORD, (_lead, after) => !LOCAL_HOST.test(after)) ||
    finds(CONNECTION_PASSWORD, (_lead, after) => isSettings || /^(;\w|;?["'])/.test(after)) ||
    finds(ASSIGNMENT, (lead, after) => isSettings || (/["']$|^bearer/i.test(lead) && /^["']/.test(after)))
  );
}

/** Those of `paths` that hold a secret, by name or by content. A path that ends in a slash is a directory, and is passed over. */
export function secretFilesAmong(root: string, paths: readonly string[]): string[] {
  const known =
    paths.length > 0 ? knownSecrets().filter((secret) => secret.length >= 12 && !secret.startsWith("/")) : [];
  return paths.filter(
    (path) => !path.endsWith("/") && (isCredentialFile(root, path) || hasSecretText(path, startOf(root, path), known)),
  );
}

export const describeSecretFiles = (paths: readonly string[]): string =>
  `Left out of every commit and not shown to the judge, for holding a secret: ${nameSome(paths)}.`;
