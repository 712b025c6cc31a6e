import { join } from "node:path";
import type { SprintContract } from "../../../core/contract.js";
import type { Hooks } from "../../../core/loop/run.js";
import type { ContractFunction } from "../../../core/roles.js";
import { nameSome } from "../../../core/text.js";
import { FENCE_RULE, fence, paragraphs } from "../../../models/fence.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { PROGRESS, ralphProgressOf } from "../../../workspace/project-notes.js";
import { withConstraints } from "../../../workspace/protect/roles.js";
import { INIT_SCRIPT } from "../app.js";
import { tailOf } from "../notes/files.js";
import type { Build } from "../run.js";
import { allGuidance, type FeatureSprint } from "./feature-endings.js";
import { hiddenFromReview, reviewHook, startApp } from "./review.js";
import { criterionOf, headline } from "./sprint.js";

const PROGRESS_BYTES = 4000;
const FIX_INIT = "Make init.sh restore the environment and start the app.";

/** The rules of a project, the same in every sprint. */
function projectRules(listPath: string): string[] {
  return [
    "Build the one feature in the objective. Any other criterion is a feature that passes already, and must still pass.",
    `Leave ${listPath}, tasks/current-task.md and tasks/history alone, and make no commits: the harness does that ` +
      "after the review, and undoes any change to the list.",
    `The review sees what a commit would hold, so nothing may depend on an ignored file that ${INIT_SCRIPT} does not make.`,
    "Whatever .gitignore does not list is committed, so list installed packages, build output and logs there.",
  ];
}

/** Where the project stands, for the generator alone. Its size does not grow with the project. */
function projectStatus(run: Build, feature: ListedFeature): string {
  const { settings, repository, worktree, state, list, app } = run;
  const { dir } = settings;
  const passing = list.features.filter(({ passes }) => passes).length;
  const progress = tailOf(join(dir, PROGRESS), PROGRESS_BYTES);
  const ralphs = ralphProgressOf(worktree.listPath);
  const earlier = ralphs && tailOf(join(dir, ralphs), PROGRESS_BYTES);
  const withheld = nameSome(hiddenFromReview(run));
  const finding = state.broken.get(feature.key);
  return paragraphs(
    `Project status. The project is in ${dir}, and ${passing} of its ${list.features.length} features pass. ${FENCE_RULE}`,
    earlier && `The end of progress.txt:\n${fence("progress", earlier)}`,
    progress && `The end of ${PROGRESS}:\n${fence("progress", progress)}`,
    `The latest commits:\n${fence("commits", repository.recent.join("\n"))}`,
    withheld &&
      `A review does not see these ignored paths, unless ${INIT_SCRIPT} makes them anew. A new file that holds a secret counts as ignored:\n${fence("paths", withheld)}`,
    finding !== undefined && `This feature was passing, and is broken now:\n${fence("finding", finding)}`,
    app.failure &&
      `${INIT_SCRIPT} fails, and no review can pass until it works:\n${fence("log", run.redact(app.failure))}`,
  );
}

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
      await run.repository.ensureOnRef("attempts");
      const failure = await startApp(run, task.signal);
      if (task.attempt === 1 && !task.resumed) job.foundInitBroken = failure !== undefined;
      const guidance = allGuidance(job.sprint, task.guidance);
      return next({
        ...withConstraints(task, [projectStatus(run, job.feature)]),
        ...(guidance !== undefined && { guidance }),
        readGuidance: async () => allGuidance(job.sprint, await task.readGuidance?.()),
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
