import type { SprintContract } from "../../../core/contract.js";
import type { Hooks } from "../../../core/loop/run.js";
import type { ContractFunction } from "../../../core/roles.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { withConstraints } from "../../../workspace/protect/roles.js";
import { projectRules, projectStatus } from "../notes/generator-context.js";
import type { Build } from "../run.js";
import { allGuidance, type FeatureSprint } from "./feature-endings.js";
import { criterionOf, headline, reviewHook, startApp } from "./sprint.js";

const FIX_INIT = "Make init.sh restore the environment and start the app.";

/** With `negotiate`, what is agreed can only add to the features' own criteria and the project's rules. */
export function featureContract(
  { settings, worktree }: Build,
  features: ListedFeature[],
): SprintContract | ContractFunction {
  const draft = (): SprintContract => ({
    objective: headline(features[0] as ListedFeature),
    criteria: features.map(criterionOf),
    constraints: [...projectRules(worktree.listPath), ...settings.constraints],
  });
  const negotiation = settings.negotiate?.(draft());
  if (!negotiation) return draft();
  const agree: ContractFunction = async (context) => {
    const { objective, criteria, constraints = [] } = draft();
    const agreed = await negotiation(context);
    return {
      objective,
      criteria: [...criteria, ...agreed.criteria.filter(({ id }) => !criteria.some((own) => own.id === id))],
      constraints: [...new Set([...constraints, ...(agreed.constraints ?? [])])],
    };
  };
  return Object.assign(agree, { fingerprint: negotiation.fingerprint });
}

export function featureHooks(run: Build, job: FeatureSprint): Hooks {
  return {
    // The project's status is added only to the generator's task, so it is in no journal, fingerprint or review.
    generation: async (task, next) => {
      await run.worktree.ensureOnRef("attempts");
      const failure = await startApp(run, task.signal);
      if (task.attempt === 1 && !task.resumed) job.foundInitBroken = failure !== undefined;
      const guidance = allGuidance(job, task.guidance);
      return next({
        ...withConstraints(task, [projectStatus(run, job.feature)]),
        ...(guidance !== undefined && { guidance }),
        readGuidance: async () => allGuidance(job, await task.readGuidance?.()),
      });
    },
    // If init.sh fails, the feature that is being built fails, and the rest are skipped.
    review: reviewHook(run, (evidence, { criteria }) =>
      criteria.map(({ id }) =>
        id === job.feature.id
          ? { criterionId: id, status: "fail", evidence, fix: FIX_INIT }
          : { criterionId: id, status: "skipped" },
      ),
    ),
  };
}
