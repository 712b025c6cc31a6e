/** Rewrites text before it is written. */
export type Redact = (text: string) => string;

const ALWAYS_SECRET = /API_?KEY|ACCESS_?KEY|PRIVATE_?KEY|SECRET|PASSWORD|TOKEN$|BEARER_TOKEN/i;
const SECRET_WORD = /(KEY|TOKEN|PASSWD|PASSPHRASE|CREDENTIAL)S?\d*(_|$)|(^|_)(PASS|PAT|AUTH|DSN|JWT)\d*(_|$)|_PWD$/i;
/** These say where a secret is, or which one is meant. Git's numbered settings and our own variables are not secrets either. */
const ABOUT_A_SECRET = /_(PATH|FILE|DIR|SOCK|ID|NAME)$|^GIT_CONFIG_KEY_\d+$|^HARNESS_KIT_/i;
// Shorter values, such as "true", would blank out ordinary words.
const SHORTEST_SECRET = 12;
const KEY_SHAPE = new RegExp(
  `(?<![A-Za-z0-9])(?:${[
    String.raw`sk-(?:ant|proj|svcacct|admin|or)-[\w-]{8,}|sk-[A-Za-z0-9]{32,}`,
    String.raw`gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}`,
    String.raw`[sr]k_live_[A-Za-z0-9]{16,}|xox[abprs]-[\w-]{16,}`,
  ].join("|")})`,
  "g",
);
const PASSWORD_IN_URL = /^[a-z][\w+.-]*:\/\/[^\s/:@]*:([^\s/]+)@/i;

function isSecretName(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[.-]/g, "_");
  return ALWAYS_SECRET.test(name) || (SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words));
}

/** Whether an environment variable holds a secret, by its name or by the look of its value. */
export function isSecret(name: string, value: string): boolean {
  return isSecretName(name) || PASSWORD_IN_URL.test(value) || value.search(KEY_SHAPE) !== -1;
}

/** Hides the secrets in this process's environment and in `more`, and anything shaped like an API key. */
export function secretScrubber(more: Record<string, string | undefined> = {}): Redact {
  const secrets = [...Object.entries(process.env), ...Object.entries(more)]
    .flatMap(([name, value = ""]) => [isSecretName(name) ? value : "", PASSWORD_IN_URL.exec(value)?.[1] ?? ""])
    .filter((value) => value.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length);
  return (text) =>
    secrets.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text).replace(KEY_SHAPE, "[redacted]");
}

/** The caller's `redact`, then the scrubber. If `redact` breaks, the text is withheld: it must not leak. */
export function redactor(scrub: Redact, redact: Redact | undefined): Redact {
  if (!redact) return scrub;
  return (text) => {
    try {
      return scrub(redact(text));
    } catch {
      return "[withheld: redact threw, or returned no text]";
    }
  };
}
