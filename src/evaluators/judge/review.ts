import type { Criterion } from "../../core/contract.js";
import { type Failure, failureOf } from "../../core/errors.js";
import type { ModelTool } from "../../core/model.js";
import type { ReviewItem } from "../../core/roles.js";
import { errorItem } from "../../core/verdict.js";
import { isAttachment, type Material } from "../../models/material.js";
import { withTools } from "../../models/toolbox.js";
import { foundFields } from "./fields.js";
import type { Judging } from "./options.js";
import { reviewPrompt } from "./prompt.js";
import type { Quotable } from "./quotes.js";
import { type Observation, Observations, readOnlyTools } from "./tools.js";
import { verdictSchema } from "./verdict-reply.js";
import { type Checked, checkVerdicts } from "./verdicts.js";

const MAX_REPEATS = 2;

const TOO_LONG = "The reply was too long, and was cut off. Keep the evidence short.";

/**
 * Asks for verdicts, and then again for those that were unusable, saying what was wrong. A usable verdict,
 * which every fail is, is never asked for again. `ask` throws if there was no reply.
 */
async function askUntilUsable(
  criteria: readonly Criterion[],
  signal: AbortSignal,
  ask: (open: readonly Criterion[], problems: string[], caught: Set<string>) => Promise<Checked[]>,
): Promise<ReviewItem[]> {
  const latest = new Map<string, Checked>();
  const caught = new Set<string>();
  const record = (checked: Checked) => latest.set(checked.item.criterionId, checked);
  for (let repeats = 0, open = criteria; repeats <= MAX_REPEATS && open.length > 0; repeats++) {
    const problems = [...new Set(open.flatMap(({ id }) => latest.get(id)?.problem ?? []))];
    try {
      (await ask(open, problems, caught)).forEach(record);
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (signal.aborted || (repeats === 0 && failure.code !== "cut-off")) throw thrown;
      for (const { id } of open) record(afterFailure(id, latest.get(id)?.item, failure));
    }
    open = open.filter(({ id }) => latest.get(id)?.problem !== undefined);
  }
  // A retry of the step would forget the invented quote, and take a pass with none.
  return [...latest.values()].map(({ item }) =>
    item.status === "error" && caught.has(item.criterionId)
      ? { ...item, retry: { ...item.retry, retryable: false } }
      : item,
  );
}

function afterFailure(criterionId: string, earlier: ReviewItem | undefined, failure: Failure): Checked {
  if (failure.code === "cut-off") return { item: errorItem(criterionId, failure), problem: TOO_LONG };
  const message = `${earlier?.evidence}\nAsking again failed: ${failure.message}`;
  return { item: errorItem(criterionId, { ...failure, ...earlier?.retry, message }) };
}

function quotablesOf(kind: string, materials: readonly Material[]): Quotable[] {
  return materials.flatMap((one) => (isAttachment(one) ? [] : { place: `${kind} "${one.name}"`, text: one.text }));
}

/** Has the model write evidence, quotes and a verdict for each criterion, and checks them. `stable` opens the prompt. */
export async function writeReview(
  { settings, submission, criteria, work, ask }: Judging,
  stable: string,
): Promise<ReviewItem[]> {
  const { model, sources, instructions, readFiles, maxToolCalls } = settings;
  const { outputDir, evidenceDir, processDir, signal } = submission;
  const hasAttachments = [...sources, ...work.files].some(isAttachment);
  const quotables = [
    { place: "the output", text: work.output },
    ...quotablesOf("file", work.files),
    ...quotablesOf("source", sources),
  ];
  const review = (tools?: ModelTool[], observations?: Observation[]): Promise<ReviewItem[]> =>
    askUntilUsable(criteria, signal, async (open, problems, caught) => {
      const changing = reviewPrompt({ work, fields: foundFields(submission), criteria: open, observations, problems });
      const schema = verdictSchema(open, tools !== undefined);
      const { text } = await ask({ stable, changing, schema, ...(tools && { tools }) });
      return checkVerdicts(text, open, { quotables, observations, hasAttachments, instructions, caught });
    });

  const given = [...(readFiles && work.findVisible ? readOnlyTools(work.findVisible) : []), ...settings.tools];
  if (given.length === 0) return review();
  const observations = new Observations(model, maxToolCalls);
  const reviewWith = (tools: ModelTool[]): Promise<ReviewItem[]> =>
    review(
      tools.map((tool) => observations.watch(tool)),
      observations.all,
    );
  return withTools(given, { outputDir, evidenceDir, processDir, signal }, reviewWith, observations.addFiles);
}
