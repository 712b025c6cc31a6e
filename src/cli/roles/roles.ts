import { claudeAgent } from "../../claude/index.js";
import { command } from "../../evaluators/index.js";
import { commandGenerator, commandModel, modelAgent, modelGenerator } from "../../generators/index.js";
import { type Evaluator, type Generator, stages } from "../../index.js";
import type { RoleFlags } from "../flags.js";
import { Misuse } from "../misuse.js";
import { commandLine } from "../output.js";
import { fileJudge } from "./file-judge.js";
import { assertModelFlagsAreUsed, judgeModelName, judgeOf, modelFor, providerOf } from "./models.js";
import { onOwnManifest } from "./own-manifest.js";
import { isPreset, presetFor } from "./programs.js";
import { asTyped, withScriptFromHere } from "./shell-command.js";

export { assertKey } from "./models.js";

export interface Roles {
  generator: Generator<string>;
  evaluator: Evaluator<string>;
  /** Who does what, for the person who is watching. */
  lines: string[];
}

function checkFrom(line: string, runsHere: boolean): Evaluator<string> {
  const own = withScriptFromHere(line);
  // A guess could run the app.js that is here, and pass the agent's without running it.
  if (own !== line && !runsHere) {
    throw new Misuse(
      `--check runs in the agent's directory, and names a file that is in this one. To run yours, use ` +
        `--check ${commandLine([own])}. To run the agent's, use --check ${commandLine([`cd . && ${line}`])}.`,
    );
  }
  return onOwnManifest(line, command<string>(line, { shell: true, input: (output) => output }));
}

function generatorFrom(flags: RoleFlags): Generator<string> {
  const { agent, model, passEnv, check } = flags;
  if (agent !== undefined)
    return presetFor(agent, model, flags) ?? commandGenerator(withScriptFromHere(agent), asTyped(passEnv));
  // A small model writes a text much better than it uses tools. A check, though, is likely to want files.
  const hasTools = flags.tools ?? (providerOf(model) !== "local" || check !== undefined);
  if (!hasTools) return modelGenerator({ model: modelFor(model, flags) });
  return providerOf(model) === "claude" ? claudeAgent({ model }) : modelAgent({ model: modelFor(model, flags) });
}

/** `runsHere`: the agent works in the current directory, so relative paths need no help. */
export function rolesFrom(flags: RoleFlags, runsHere = false): Roles {
  const { agent, check, model, passEnv } = flags;
  const judge = judgeOf(flags);
  const judgeModel = judgeModelName(flags);
  assertModelFlagsAreUsed(flags);
  if (judge === false && check === undefined)
    throw new Misuse('--no-judge needs --check "<command>", or anything would pass.');
  const checkers = (check ?? []).map((line) => checkFrom(line, runsHere));
  const reader = judge
    ? fileJudge(
        presetFor(judge, flags.judgeModel ?? (judge === agent ? model : undefined), flags)?.asModel() ??
          commandModel(withScriptFromHere(judge), asTyped(passEnv)),
      )
    : // A model that runs here is small, and answers a question much better and faster than it writes a review.
      fileJudge(modelFor(judgeModel, flags), { asksYesOrNo: providerOf(judgeModel) === "local" });
  const evaluator = stages(...checkers, ...(judge === false ? [] : [reader]));

  const caps = [flags.maxCost && "--max-cost", flags.maxTokens && "--max-tokens"].filter(Boolean).join(" and ");
  const named = (line: string): string =>
    isPreset(line) ? line : `${line} (its spend is not counted${caps && `, so ${caps} cannot stop it`})`;
  const judgeName = judge ? named(judge) : (judgeModel ?? "Claude");
  const checks = check?.join(" and ");
  // A single check is stored as a string.
  const storedCheck = check?.length === 1 ? check[0] : check;
  return {
    generator: generatorFrom(flags),
    // Which model judges may change between runs, and a stored pass is then reviewed again.
    evaluator: { ...evaluator, fingerprint: JSON.stringify({ check: storedCheck, hasJudge: judge !== false }) },
    lines: [
      `Agent: ${agent === undefined ? (model ?? "Claude") : named(agent)}`,
      `Judge: ${judge === false ? `${checks} alone decides every criterion` : `${judgeName}${checks ? `, once ${checks} passes` : ""}`}`,
    ],
  };
}
