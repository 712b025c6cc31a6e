import { claudeAgent, claudeModel } from "../../claude/index.js";
import type { Evaluator, Generator } from "../../core/index.js";
import { command } from "../../evaluators/index.js";
import { commandGenerator, commandModel } from "../../generators/index.js";
import type { RoleFlags } from "../flags.js";
import { Misuse } from "../misuse.js";
import { commandLine } from "../output.js";
import { fileJudge } from "./file-judge.js";
import { asTyped, withScriptFromHere } from "./shell-command.js";

const CREDENTIALS = /^ANTHROPIC_(API_KEY|AUTH_TOKEN|PROFILE|CONFIG_DIR|IDENTITY_TOKEN(_FILE)?)$/;

export interface Roles {
  generator: Generator<string>;
  evaluator: Evaluator<string>;
  /** Who does what, for the person who is watching. */
  lines: string[];
}

/** Before any work, so that an agent does not run for an hour towards a judge that cannot be called. */
export function assertKey({ agent, judge }: RoleFlags): void {
  if (agent !== undefined && judge !== undefined) return;
  if (Object.entries(process.env).some(([name, value]) => CREDENTIALS.test(name) && value?.trim())) return;
  const others =
    agent !== undefined
      ? 'for Claude to judge the work, or use --judge "<command>", or --check "<command>" with --no-judge'
      : `to use Claude, or use --agent "<command>"${judge === undefined ? ' with --judge "<command>"' : ""}`;
  throw new Misuse(`Set ANTHROPIC_API_KEY ${others}.`);
}

function checkFrom(line: string, runsHere: boolean): Evaluator<string> {
  const own = withScriptFromHere(line);
  // Guessing could pass the agent's app.js on the strength of the one that lies here.
  if (own !== line && !runsHere) {
    throw new Misuse(
      `--check runs in the agent's directory, and names a file that is in this one. To run yours, use ` +
        `--check ${commandLine([own])}. To run the agent's, use --check ${commandLine([`cd . && ${line}`])}.`,
    );
  }
  return command<string>(line, { shell: true, input: (output) => output });
}

/** The judge is asked only once the check has passed. */
function behind(check: Evaluator<string>, judge: Evaluator<string>): Evaluator<string> {
  return {
    evaluate: async (submission) => {
      const items = await check.evaluate(submission);
      return items.every(({ status }) => status === "pass") ? judge.evaluate(submission) : items;
    },
  };
}

/** `runsHere`: the agent works in the current directory, so relative paths need no help. */
export function rolesFrom({ agent, judge, check, model, judgeModel, passEnv }: RoleFlags, runsHere = false): Roles {
  if (judge === false && check === undefined)
    throw new Misuse('--no-judge needs --check "<command>", or anything would pass.');
  const checker = check === undefined ? undefined : checkFrom(check, runsHere);
  const reader = fileJudge(
    judge ? commandModel(withScriptFromHere(judge), asTyped(passEnv)) : claudeModel({ model: judgeModel }),
  );
  const { evaluate } = !checker ? reader : judge === false ? checker : behind(checker, reader);

  const unmetered = " (its spend is not counted)";
  const judgeName = judge ? `${judge}${unmetered}` : (judgeModel ?? "Claude");
  return {
    generator:
      agent === undefined ? claudeAgent({ model }) : commandGenerator(withScriptFromHere(agent), asTyped(passEnv)),
    // Which model judges may change between runs. What must pass may not, or an old "passed" would stand for it.
    evaluator: { evaluate, fingerprint: JSON.stringify({ check, hasJudge: judge !== false }) },
    lines: [
      `Agent: ${agent === undefined ? (model ?? "Claude") : `${agent}${unmetered}`}`,
      `Judge: ${judge === false ? `${check} alone decides every criterion` : `${judgeName}${check ? `, once ${check} passes` : ""}`}`,
    ],
  };
}
