import { createRequire } from "node:module";
import { hideSecrets } from "../../entries/index.js";
import { type CheckName, examine, type Finding } from "../model-checks.js";
import { EXIT, say, sayParagraphs, teller } from "../output.js";
import { assertModelFlagsAreUsed, modelFor, providerOf } from "../roles/choices.js";

interface DoctorFlags {
  model?: string;
  baseUrl?: string;
  checkMinutes?: number;
  json?: boolean;
}

/** A job can do without the other things, and many good models lack them. */
const NEEDED: CheckName[] = ["answers", "schema", "tools", "verdicts", "long-prompt"];

/** A server may repeat its address in an error, and any part of a query may be a key. */
function scrubberFor(addresses: (string | undefined)[]): (text: string) => string {
  const parts = addresses
    .flatMap((address) => (address && URL.canParse(address) ? new URL(address) : []))
    .flatMap(({ username, password, searchParams }) => [username, password, ...searchParams.values()])
    .filter((part) => part.length >= 4);
  return (text) => parts.reduce((rest, part) => rest.replaceAll(part, "[redacted]"), hideSecrets(text));
}

/** `provider` is the prefix of the model's name, which decides how the command uses it. */
function adviceFor(findings: readonly Finding[], provider: string): { suits: string[]; advice: string[] } {
  const has = (name: CheckName): boolean => findings.some(({ check, ok }) => check === name && ok);
  if (!has("answers")) {
    return { suits: [], advice: ["Check the model's name, the key and --base-url, and that the server is running."] };
  }
  const canJudge = has("verdicts");
  const suits = [
    "writing text",
    has("schema") && "writing JSON",
    has("tools") && "working with tools",
    canJudge && (has("long-prompt") ? "judging" : "judging short work"),
  ];
  const advice = [
    !has("tools") && "For run, add --no-tools. For fix and project, choose another --model, or an --agent.",
    has("tools") && provider === "local" && "To let it write files under run or batch, add --tools.",
    !canJudge && "Choose another judge with --judge-model.",
    !has("probabilities") && "It cannot score for yesNoJudge, so give that judge no criterion with a minScore.",
    canJudge &&
      !has("long-prompt") &&
      "Do not let it judge long work: raise the server's context size, or choose another --judge-model.",
    !has("usage") && "--max-tokens and --max-cost cannot count it. Cap it with --max-minutes.",
    has("usage") && !has("price") && "--max-cost would pause on it. Use --max-tokens, or set `prices` in a config.",
  ];
  return { suits: suits.filter((job) => job !== false), advice: advice.filter((line) => line !== false) };
}

export async function doctor(flags: DoctorFlags): Promise<void> {
  const { model: name, baseUrl, checkMinutes = 10, json } = flags;
  assertModelFlagsAreUsed(flags, true);
  const model = modelFor(name, flags);
  const scrub = scrubberFor([baseUrl, process.env.OPENAI_BASE_URL, process.env.ANTHROPIC_BASE_URL]);
  const { version } = createRequire(import.meta.url)("harness-kit/package.json");
  const about = { model: scrub(name ?? "Claude"), version, node: process.version, platform: process.platform };
  const tell = teller(json);
  tell(`${about.model}, with harness-kit ${version} on Node ${about.node}, ${about.platform}\n`);

  const checks: Finding[] = [];
  for await (const { check, ok, detail } of examine(model, checkMinutes)) {
    checks.push({ check, ok, detail: scrub(detail) });
    tell(`${check.padEnd(14)} ${ok ? "yes" : "no "}  ${scrub(detail).replace(/\s+/g, " ")}`);
  }
  const { suits, advice } = adviceFor(checks, providerOf(name));
  if (json) say(JSON.stringify({ ...about, checks, suits, advice }, null, 2));
  else sayParagraphs(suits.length > 0 && `It suits: ${suits.join(", ")}.`, advice.join("\n"));
  process.exitCode = checks.every(({ check, ok }) => ok || !NEEDED.includes(check)) ? EXIT.passed : EXIT.failed;
}
