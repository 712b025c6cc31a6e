import type { Hooks } from "../../core/loop/run.js";
import type { Task } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import type { ProtectSettings } from "./options.js";
import { Protection, type ProtectionOptions } from "./protection.js";

const MAX_RECORDED = 100;
const WAY_OUT =
  "If the task cannot be done as stated, for example because a test is wrong, do not force a pass. Set " +
  '"cannotDo" in your checkpoint to the reason, and stop. A person will read it.';

export interface Guarding extends ProtectionOptions {
  /** Called after each restore. `keptIn` holds the generator's versions. */
  onRestored?: (paths: string[], keptIn: string) => Promise<void>;
}

/** Adds constraints for the generator alone. They are not stored in the journal or shown to the evaluator. */
export function withConstraints<Output>(task: Task<Output>, added: readonly string[]): Task<Output> {
  const constraints = [...(task.contract.constraints ?? []), ...added];
  return { ...task, contract: { ...task.contract, constraints }, handoff: { ...task.handoff, constraints } };
}

function rulesInWords({ defaults, paths, allow }: ProtectSettings, restored: readonly string[]): string[] {
  const usual = "existing tests and their data, the scripts and settings that run them, and installed packages";
  const rule = [
    `These are protected, and any change to them is undone before the review: ${[...(defaults ? [usual] : []), ...paths].join("; ")}.`,
    allow.length > 0 && `You may change ${allow.join(", ")}.`,
    defaults && "You may add tests in new files, and add dependencies.",
  ];
  const told = `Your last attempt changed protected paths, and they were put back: ${nameSome(restored)}. Solve the task without changing them.`;
  return [rule.filter(Boolean).join(" "), WAY_OUT, ...(restored.length > 0 ? [told] : [])];
}

/**
 * Protected files are put back when the generator returns, so that no snapshot holds a change
 * to them. One that is found changed at the review all the same fails it, since the snapshot would hold that change.
 */
export class Guard implements Hooks {
  readonly #options: Guarding;
  #protection: Protection | undefined;

  constructor(options: Guarding) {
    this.#options = options;
  }

  async open(dir: string, isAtStart: boolean): Promise<Protection> {
    this.#protection ??= await Protection.open(dir, this.#options, isAtStart);
    return this.#protection;
  }

  readonly generation: Hooks["generation"] = async (task, next) => {
    const { outputDir, stepId, attempt } = task;
    const protection = await this.open(outputDir, attempt === 1);
    const earlier = protection.restoredIn(stepId.replace(/\d+$/, String(attempt - 1)));
    const result = await next(withConstraints(task, rulesInWords(this.#options.scope, earlier)));
    const keptIn = await protection.restore(outputDir, stepId);
    const restored = protection.restoredIn(stepId);
    if (keptIn) await this.#options.onRestored?.(restored, keptIn);
    return restored.length > 0 ? { ...result, restored: restored.slice(0, MAX_RECORDED) } : result;
  };

  readonly review: Hooks["review"] = async (submission, next) => {
    const { outputDir, criteria } = submission;
    const protection = await this.open(outputDir, false);
    const changed = [...protection.changedFiles(outputDir).keys()];
    if (changed.length === 0) return next(submission);
    const evidence = `Protected paths were changed after the attempt had ended: ${nameSome(changed)}.`;
    const fix = "Leave nothing running, and start nothing, that writes to them.";
    return criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix }));
  };
}
