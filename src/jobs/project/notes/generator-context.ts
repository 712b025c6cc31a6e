import { join } from "node:path";
import { nameSome } from "../../../core/text.js";
import { FENCE_RULE, fence, paragraphs } from "../../../models/fence.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { PROGRESS, ralphProgressOf } from "../../../workspace/project-notes.js";
import { INIT_SCRIPT } from "../layout.js";
import type { Build } from "../run.js";
import { hiddenFromReview } from "../steps/review-files.js";
import { tailOf } from "./files.js";

const PROGRESS_BYTES = 4000;

/** The rules of a project, the same in every sprint. */
export function projectRules(listPath: string): string[] {
  return [
    "Build the one feature in the objective. Any other criterion is a feature that passes already, and must still pass.",
    `Leave ${listPath}, tasks/current-task.md and tasks/history alone, and make no commits: the harness does that ` +
      "after the review, and undoes any change to the list.",
    `The review sees what a commit would hold, so nothing may depend on an ignored file that ${INIT_SCRIPT} does not make.`,
    "Whatever .gitignore does not list is committed, so list installed packages, build output and logs there.",
  ];
}

/** Where the project stands, for the generator alone. Its size does not grow with the project. */
export function projectStatus(run: Build, feature: ListedFeature): string {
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
