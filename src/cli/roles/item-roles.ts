// The roles of a batch that runs from a task, and what each of them is shown of an item.
import { join } from "node:path";
import {
  type Evaluator,
  type Generator,
  readEvents,
  type Sources,
  type SprintContract,
  type SprintOptions,
  type SprintRecord,
  type Task,
} from "../../entries/index.js";
import { splitInput, withInput } from "../../entries/review.js";
import { directoryStore } from "../../entries/stores.js";
import type { InputFlags, RoleFlags, SchemaFlags } from "../flags.js";
import type { Input } from "../inputs/inputs.js";
import { Misuse } from "../output.js";
import { judgeFrom, rolesFrom } from "./roles.js";
import { extracting, extractionFrom, judgingOf } from "./schema-check.js";

interface ItemRoles {
  /** `output` is the value of --output-column. */
  generatorFor: (output?: string) => Generator<unknown>;
  evaluator: Evaluator<unknown>;
  lines: string[];
}

export function itemRolesFrom(flags: RoleFlags & InputFlags & SchemaFlags): ItemRoles {
  const extraction = extractionFrom(flags);
  const situation = extraction && judgingOf(extraction);
  const shaped = (generator: Generator<unknown>, hasSchema: boolean) =>
    extraction ? extracting(generator, extraction, hasSchema) : generator;
  if (flags.outputColumn === undefined) {
    // What is exported and reviewed is the output, so a model writes that rather than files.
    const tools = flags.tools ?? (flags.check !== undefined && !extraction);
    const { generator, evaluator, lines } = rolesFrom({ ...flags, tools }, situation);
    const one = shaped(generator as Generator<unknown>, flags.agent === undefined && !tools);
    return { generatorFor: () => one, evaluator: evaluator as Evaluator<unknown>, lines };
  }
  if (flags.agent !== undefined || flags.tools)
    throw new Misuse("With --output-column nothing is written, so leave out --agent and --tools.");
  // The model has no other part to play.
  const judgeModel = flags.judgeModel ?? flags.model;
  const { evaluator, lines } = judgeFrom({ ...flags, model: undefined, judgeModel }, situation);
  return {
    generatorFor: (output = "") => shaped({ fingerprint: output, generate: async () => ({ output }) }, false),
    evaluator: evaluator as Evaluator<unknown>,
    lines: [`Outputs: from the column ${flags.outputColumn}`, ...lines],
  };
}

/** A judge that has seen the answer tends to give it away, so the writer learns only which criteria failed. */
function withoutFindings({ previous, ...task }: Task<unknown>): Task<unknown> {
  if (!previous) return task;
  const items = previous.review.items.map(({ criterionId, status }) => ({ criterionId, status }));
  return { ...task, evidenceDir: undefined, previous: { ...previous, review: { ...previous.review, items } } };
}

export function withSources<Output>(evaluator: Evaluator<Output>, sources: Sources | undefined): Evaluator<Output> {
  return { ...evaluator, evaluate: (work) => evaluator.evaluate({ ...work, sources }) };
}

/** An item's stored sources. One that version 0.2 began has none, and has its input in its objective. */
export function storedSources({ sources, contract }: SprintRecord): Sources | undefined {
  if (sources) return sources;
  const { input } = splitInput(contract?.objective ?? "");
  return input === undefined ? undefined : { input };
}

async function beganWithoutSources(root: string, id: string): Promise<boolean> {
  try {
    for await (const first of readEvents(directoryStore(join(root, "sprints")).workDirOf(id))) {
      return first.type === "sprint-started" && first.identity.sources === undefined;
    }
  } catch {
    // It has not begun, or it is damaged, which running it reports.
  }
  return false;
}

/** `root` is the batch's directory, if it has one. */
export async function sprintFor(
  input: Input,
  { root, contract, roles }: { root?: string; contract: SprintContract; roles: ItemRoles },
): Promise<Omit<SprintOptions<unknown>, "workDir">> {
  const { text, withheld, output } = await input.read();
  const sources = { input: text, ...(withheld && { reference: withheld }) };
  // An input can be a question or a brief, so the writer gets it with the task. It must not get the other sources.
  const shown = { contract: { ...contract, objective: withInput(contract.objective, text) }, sources: undefined };
  const writer = roles.generatorFor(output);
  const generator: Generator<unknown> = {
    ...writer,
    generate: (task) => writer.generate({ ...(withheld ? withoutFindings(task) : task), ...shown }),
  };
  if (root !== undefined && (await beganWithoutSources(root, input.id))) {
    // Version 0.2 began it, and in any other form it would be refused as changed.
    const objective = withInput(contract.objective, input.asInObjective());
    return { contract: { ...contract, objective }, generator, evaluator: withSources(roles.evaluator, sources) };
  }
  const limits = output === undefined ? {} : { maxAttempts: 1 };
  return { contract, sources, generator, evaluator: roles.evaluator, limits };
}
