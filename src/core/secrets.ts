/** Rewrites text before it is written. */
export type Redact = (text: string) => string;

const SECRET_NAME = /API_?KEY|ACCESS_?KEY|PRIVATE_?KEY|SECRET|PASSWORD|TOKEN$|BEARER_TOKEN/i;
// Shorter values, such as "true", would blank out ordinary words.
const SHORTEST_SECRET = 12;
const KEY_SHAPE = /(?<![A-Za-z0-9])sk-(?:ant|proj|svcacct|or)-[\w-]{8,}/g;

/** Hides the values of this process's secret-looking environment variables, and anything shaped like an API key. */
export function secretScrubber(): Redact {
  const secrets = Object.keys(process.env)
    .filter((name) => SECRET_NAME.test(name))
    .map((name) => process.env[name] ?? "")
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
