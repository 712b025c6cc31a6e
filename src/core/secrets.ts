/** Rewrites text before it is written. */
export type Redact = (text: string) => string;

type Variables = Record<string, string | undefined>;

const REDACTED = "[redacted]";
const ALWAYS_SECRET =
  /API_?KEY|ACCESS_?KEY|PRIVATE_?KEY|SECRET|PASSWORD|TOKEN$|BEARER_TOKEN|^HARNESS_KIT_POSTGRES_URL$/i;
const SECRET_WORD =
  /(KEY|TOKEN|PASSWD|PASSPHRASE|CREDENTIAL|WEBHOOK)S?\d*(_|$)|(^|_)(PASS|PW|PAT|AUTH|AUTHORIZATION|COOKIE|CREDS|DSN|JWT)\d*(_|$)|_PWD$/i;
/** These say where a secret is, or which one is meant. Git's numbered settings and our own variables are not secrets either. */
const ABOUT_A_SECRET = /_(PATH|FILE|DIR|SOCK|ID|NAME|HOST|DOMAIN)$|^GIT_CONFIG_KEY_\d+$|^HARNESS_KIT_/i;

// In each of these patterns, group 1 is the text before the secret and group 2 is the secret.

/** A key with a provider's prefix. */
export const KEY_SHAPE =
  /(?<![A-Za-z0-9])()(sk-(?:ant|proj|svcacct|admin|or)-[\w-]{8,}|(?:sk-|gh[pousr]_|npm_|hf_|gsk_)[A-Za-z0-9]{30,}|(?:github_pat_|glpat-|[sr]k_live_|xox[abprs]-)[\w-]{16,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})/g;
/** Its lines may end in an escaped line break, as in JSON. */
export const PRIVATE_KEY =
  /(-BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-+(?:\\[rn]|\s)+)([+-]?[\w/](?:[\w+/=:,\s\\]|-(?!-)){11,})/g;
/** Digits before a slash are a port, as in http://localhost:3000/@vite. */
export const URL_PASSWORD =
  /(:\/\/[^\s/:"'<[]{0,99}:)(?!\d+[/?#,])([^\s"<>@]{1,300}(?:@[^\s"<>@?#,]{0,99}(?<!\/)){0,9})(?=@)/g;
/** It must have a neighbour, as in "Server=db;Password=x", "host=db password=x" or "?password=x". */
export const CONNECTION_PASSWORD =
  /((?:password|pwd|(?:account|access|api_?)key)=)(?:(?<=(?:[;?&] ?|=[^\s,]{1,99} )\w+=)|(?=[^\s,;]{1,99}[; ] ?[\w ]{1,30}=))('[^'\n]+'|\{[^}\n]+\}|[^\s;&"']+)/gi;
/** As in code, settings, a header or a command line. It is a secret only if the value `isOpaque`. */
export const ASSIGNMENT =
  /((?:(?:api|access|private|secret)[_-]?key|secret|passw(?:or)?d|token)["']? ?(?:[:=] *|(?<=--[\w-]+ ))["']?|bearer )([\w+/=.!@#%*~-]{12,})/gi;

/** Each value, and whether it is certainly a secret. */
const remembered = new Map<string, boolean>();

function isSecretName(name: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/[.-]/g, "_");
  return ALWAYS_SECRET.test(name) || (SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words));
}

/** Whether a value has a part that is no word, name in code or small number, as a generated secret does. */
export function isOpaque(value: string): boolean {
  const parts = value.match(/[a-z\d]{6,}/gi) ?? [];
  return parts.some((part) => !/^([a-z]{0,19}([A-Z][a-z]{2,19})*|[A-Z]{1,19})\d{0,3}$/.test(part));
}

function hideByLook(text: string): string {
  return [KEY_SHAPE, PRIVATE_KEY, URL_PASSWORD, CONNECTION_PASSWORD]
    .reduce((rest, pattern) => rest.replace(pattern, `$1${REDACTED}`), text)
    .replace(ASSIGNMENT, (whole, lead, value) => (isOpaque(value) ? lead + REDACTED : whole));
}

/** Whether an environment variable holds a secret, by its name or by the look of its value. */
export function isSecret(name: string, value: string): boolean {
  return isSecretName(name) || hideByLook(value) !== value;
}

/** A short word or number, such as "true" or "postgres", is left out: hiding it would blank out ordinary text. */
function secretsAmong(variables: Variables): string[] {
  return Object.entries(variables)
    .flatMap(([name, value = ""]) => [
      isSecretName(name) ? value : "",
      ...[...value.matchAll(URL_PASSWORD), ...value.matchAll(CONNECTION_PASSWORD)].map((match) => match[2] as string),
    ])
    .filter((value) => value.length >= 12 || (value.length >= 7 && /[a-z]/i.test(value) && /[^a-z]/i.test(value)));
}

/** Has every scrubber of this process hide the secrets among these, such as `{ apiKey }` or a request's headers. */
export function rememberSecrets(variables: Record<string, unknown>): void {
  const texts = Object.entries(variables).flatMap(([name, value]) =>
    typeof value === "string" ? [[name, value.replace(/^(Bearer|Basic) /i, "")]] : [],
  );
  for (const secret of secretsAmong(Object.fromEntries(texts))) remembered.set(secret, true);
}

/** The same for the variables of a .env file, where any value may be private unless it is plainly a setting. */
export function rememberEnvFile(variables: Variables): void {
  for (const value of Object.values(variables)) {
    const mayBePrivate = value && value.length >= 12 && (isOpaque(value) || /^[^\s/]{20,}$/.test(value));
    if (mayBePrivate && !remembered.has(value)) remembered.set(value, false);
  }
  rememberSecrets(variables);
}

/** Hides the secrets in this process's environment and in `more`, those that are remembered, and what looks like one. */
export function secretScrubber(more: Variables = {}): Redact {
  const own = [...secretsAmong(process.env), ...secretsAmong(more)];
  return (text) => {
    // The longest goes first, since it may hold another.
    const found = [...own, ...remembered.keys()]
      .filter((secret) => text.includes(secret))
      .sort((a, b) => b.length - a.length);
    return hideByLook(found.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text));
  };
}

/** The text with "[redacted]" in place of each secret that harness-kit knows of or recognises. */
export const hideSecrets: Redact = (text) => secretScrubber()(text);

/** The values that this process knows to be secret, whatever they look like. */
export const knownSecrets = (): string[] => [
  ...secretsAmong(process.env),
  ...[...remembered].flatMap(([value, isCertain]) => (isCertain ? value : [])),
];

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
