import { claudeAgent } from "../../entries/claude.js";
import { command } from "../../entries/evaluators.js";
import { commandGenerator, commandModel, modelAgent, modelFixer, modelGenerator } from "../../entries/generators.js";
import { type Evaluator, type Generator, stages } from "../../entries/index.js";
import type { RoleFlags } from "../flags.js";
import { commandLine, Misuse } from "../output.js";
import {
  assertKey,
  assertModelFlagsAreUsed,
  isPreset,
  judgeModelName,
  judgeOf,
  modelFor,
  presetFor,
  providerOf,
} from "./choices.js";
import { fileJudge } from "./file-judge.js";
import { onOwnManifest } from "./own-manifest.js";
import { asTyped, withScriptFromHere } from "./shell-command.js";

export { judgeFlags, modelFor } from "./choices.js";

interface Situation {
  /** The agent works in the current directory, so relative paths need no help. */
  runsHere?: boolean;
  isFix?: boolean;
  /** The job has a stored result, which needs no key. */
  isFinished?: boolean;
  /** What --schema gives: the shape of the output, and a check that comes first. */
  schema?: Record<string, unknown>;
  firstCheck?: Evaluator<unknown>;
}

interface Roles {
  generator: Generator<string>;
  evaluator: Evaluator<string>;
  /** Who does what, for the person who is watching. */
  lines: string[];
}

function checkFrom(line: string, runsHere: boolean): Evaluator<string> {
  const own = withScriptFromHere(line);
  // Guessing could run the user's own app.js, and so pass the agent's app.js without running it.
  if (own !== line && !runsHere) {
    throw new Misuse(
      `--check runs in the agent's directory, and names a file that is in this one. To run yours, use ` +
        `--check ${commandLine([own])}. To run the agent's, use --check ${commandLine([`cd . && ${line}`])}.`,
    );
  }
  return onOwnManifest(line, command<string>(line, { shell: true, input: (output) => output }));
}

function generatorFrom(flags: RoleFlags, { schema, isFix }: Situation = {}): Generator<string> {
  const { agent, model, passEnv, check } = flags;
  if (agent !== undefined)
    return presetFor(agent, model, flags) ?? commandGenerator(withScriptFromHere(agent), asTyped(passEnv));
  // A model that runs here would spend minutes on an agent's prompt, and then call no tool.
  if (isFix && providerOf(model) !== "claude")
    return modelFixer({ model: modelFor(model, flags), tools: providerOf(model) !== "local" });
  // A small model writes a text much better than it uses tools. A check, though, is likely to want files.
  const hasTools = flags.tools ?? (providerOf(model) !== "local" || check !== undefined);
  if (!hasTools) return modelGenerator<string>({ model: modelFor(model, flags), schema });
  return providerOf(model) === "claude" ? claudeAgent({ model }) : modelAgent({ model: modelFor(model, flags) });
}

function readerFrom(flags: RoleFlags): Evaluator<unknown> {
  const { agent, model, judgeModel, passEnv } = flags;
  const judge = judgeOf(flags);
  if (judge) {
    const preset = presetFor(judge, judgeModel ?? (judge === agent ? model : undefined), flags);
    return fileJudge(preset?.asModel() ?? commandModel(withScriptFromHere(judge), asTyped(passEnv)));
  }
  const name = judgeModelName(flags);
  // A model that runs here is small, and answers a question much better and faster than it writes a review.
  return fileJudge(modelFor(name, flags), { asksYesOrNo: providerOf(name) === "local" });
}

function describeProgram(line: string, { maxCost, maxTokens }: RoleFlags): string {
  const caps = [maxCost && "--max-cost", maxTokens && "--max-tokens"].filter(Boolean).join(" and ");
  return isPreset(line) ? line : `${line} (its spend is not counted${caps && `, so ${caps} cannot stop it`})`;
}

function describeJudge(flags: RoleFlags, hasSchema: boolean): string {
  const first = hasSchema ? ["the check of the schema and of each value against the input"] : [];
  const [judge, checks] = [judgeOf(flags), [...first, ...(flags.check ?? [])].join(" and ")];
  if (judge === false) return `${checks} alone decides every criterion`;
  const name = judge ? describeProgram(judge, flags) : (judgeModelName(flags) ?? "Claude");
  return checks ? `${name}, once ${checks} passes` : name;
}

/** The checks and the judge. `hasWorker` is true where the same flags also choose who does the work. */
export function judgeFrom(
  flags: RoleFlags,
  { runsHere = false, isFinished, firstCheck, schema }: Situation = {},
  hasWorker = false,
): Omit<Roles, "generator"> {
  const { check } = flags;
  const hasJudge = flags.judge !== false;
  assertModelFlagsAreUsed(flags, hasWorker);
  if (!hasJudge && !check && !firstCheck)
    throw new Misuse('--no-judge needs --check "<command>", or anything would pass.');
  const checks = (check ?? []).map((line) => checkFrom(line, runsHere));
  const judges = hasJudge ? [readerFrom(flags)] : [];
  const evaluator = stages(...(firstCheck ? [firstCheck] : []), ...checks, ...judges);
  if (!isFinished) assertKey(flags, hasWorker);
  // A single check is stored as a string. The judge's model is left out, since a sprint can go on with another.
  const fingerprint = JSON.stringify({
    check: check?.length === 1 ? check[0] : check,
    hasJudge,
    schema: firstCheck?.fingerprint,
  });
  // In a regrade, the schema may be another than the one that the output was made with.
  const evaluate: typeof evaluator.evaluate = (work) => evaluator.evaluate({ ...work, outputSchema: schema });
  return {
    evaluator: { ...evaluator, fingerprint, evaluate },
    lines: [`Judge: ${describeJudge(flags, !!firstCheck)}`],
  };
}

export function rolesFrom(flags: RoleFlags, situation?: Situation): Roles {
  const { evaluator, lines } = judgeFrom(flags, situation, true);
  const agent = flags.agent === undefined ? (flags.model ?? "Claude") : describeProgram(flags.agent, flags);
  return { generator: generatorFrom(flags, situation), evaluator, lines: [`Agent: ${agent}`, ...lines] };
}
