import type { CheckName, Finding } from "./checks.js";

/** `provider` is the prefix of the model's name, which decides how the command uses it. */
export function adviceFor(findings: readonly Finding[], provider: string): { suits: string[]; advice: string[] } {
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
