import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Model } from "../../../core/model.js";
import type { Generator } from "../../../core/roles.js";
import { shortLine } from "../../../core/text.js";
import { implementing, parseOptions, wholeNumber } from "../../../core/validate.js";
import { askModel, jsonSchemaOf, modelOption, replyFormat } from "../../../models/ask.js";
import { FENCE_RULE, fence, paragraphs, section } from "../../../models/fence.js";
import type { PlanBatch, Planner, PlanRequest } from "../types.js";
import { batchSchema, parsePlanBatch } from "./batch.js";

/** The options of `modelPlanner` and `generatorPlanner`. */
export interface PlannerOptions {
  /** How many features to ask for at once. Default: 25. */
  batchSize?: number;
  /** The plan is not complete with fewer. Default: 1. */
  minFeatures?: number;
  /** The plan ends there, complete or not. Default: 500. */
  maxFeatures?: number;
  /** Added to the planner's own instructions. Default: none. */
  instructions?: string;
}

const shape = {
  batchSize: wholeNumber(1).default(25),
  minFeatures: wholeNumber(1).default(1),
  maxFeatures: wholeNumber(1).default(500),
  instructions: z.string().optional(),
};
type Settings = z.output<z.ZodObject<typeof shape>>;

const hasRoom = ({ minFeatures, maxFeatures }: Settings): boolean => minFeatures <= maxFeatures;
const NO_ROOM = { path: ["minFeatures"], error: "use no more than maxFeatures, which is 500 unless you set it" };
const BATCH_FILE = "batch.json";

const ROLE = `You are planning a project that others will build, one feature at a time, each in a fresh context. \
Expand the brief into features, and build nothing yourself.

A feature is one thing that a user or reader can observe, small enough for one sitting. Its steps are what a reviewer \
does, in order, to see that it works, with the result to expect. The reviewer sees that feature alone, so it must not \
refer to others. Say what must be true, and leave how to the builder. Put foundations first: features are built in \
your order, and each must stay true once later ones are added. Cover the whole brief; a full application often takes \
200 features or more, and a small job far fewer.

initScript is the text of init.sh, which is run from the project's top before each feature and each review. It \
restores the environment, and starts the app if there is one. It must be safe to run again, and must succeed while \
nothing has been built yet. Give it with the first batch, and later only to replace it.`;

const BUILD_ON_IT = "Plan only what the brief needs and this lacks, in its language and with its tools.";

function stablePart({ instructions }: Settings, request: PlanRequest): string {
  return paragraphs(
    ROLE,
    FENCE_RULE,
    section("Further instructions", instructions),
    section("Brief", fence("brief", request.brief)),
    section(
      "The repository so far",
      request.existing && paragraphs(BUILD_ON_IT, fence("repository", request.existing)),
    ),
    replyFormat(jsonSchemaOf(batchSchema)),
  );
}

function batchPart({ batchSize, minFeatures, maxFeatures }: Settings, { planned, task }: PlanRequest): string {
  const earlier = planned.map(({ description }, index) => `${index + 1}. ${shortLine(description, 160)}`).join("\n");
  const refusal = task.previous?.review.items[0]?.evidence;
  return paragraphs(
    section("Planned already", earlier && fence("features", earlier)),
    section("Why your last reply was refused", refusal && fence("problems", refusal)),
    `Give the next features, at most ${Math.min(batchSize, maxFeatures - planned.length)}, and none that is planned ` +
      `already. Set done to true once the plan covers the whole brief. It must have from ${minFeatures} to ` +
      `${maxFeatures} features in all.`,
  );
}

/** Applies `minFeatures` and `maxFeatures`. A reply that is not a batch is passed on unchanged, for the harness to refuse. */
function bounded({ minFeatures, maxFeatures }: Settings, { planned }: PlanRequest, reply: unknown): PlanBatch | string {
  const batch = parsePlanBatch(reply, planned);
  if (typeof batch === "string") return reply as PlanBatch | string;
  const features = batch.features.slice(0, Math.max(0, maxFeatures - planned.length));
  const total = planned.length + features.length;
  return { ...batch, features, done: total >= maxFeatures || (batch.done && total >= minFeatures) };
}

/** A planner that asks a model for each batch, in a fresh context. A reply that is not a batch goes back to it. */
export function modelPlanner(options: PlannerOptions & { model: Model }): Planner {
  const schema = z.strictObject({ model: modelOption, ...shape }, { error: "use { model }" }).refine(hasRoom, NO_ROOM);
  const settings = parseOptions("modelPlanner", schema, options);
  return {
    plan: async (request) => {
      const { text: reply } = await askModel(settings.model, request.task, {
        stable: stablePart(settings, request),
        changing: batchPart(settings, request),
        schema: jsonSchemaOf(batchSchema),
      });
      return bounded(settings, request, reply);
    },
  };
}

/**
 * A planner over any generator, such as an agent's command line. It works in an empty directory, and gives each
 * batch as its output or in the file batch.json.
 */
export function generatorPlanner<Output>(options: PlannerOptions & { generator: Generator<Output> }): Planner {
  const schema = z
    .strictObject({ generator: implementing<Generator<unknown>>("generate"), ...shape }, { error: "use { generator }" })
    .refine(hasRoom, NO_ROOM);
  const settings = parseOptions("generatorPlanner", schema, options);
  return {
    plan: async (request) => {
      const { task } = request;
      const file = join(task.outputDir, BATCH_FILE);
      rmSync(file, { force: true });
      const objective = paragraphs(
        stablePart(settings, request),
        batchPart(settings, request),
        `If you can write files, put that JSON in ${BATCH_FILE} instead of in your reply.`,
      );
      const { output } = await settings.generator.generate({
        ...task,
        contract: { ...task.contract, objective },
        handoff: { ...task.handoff, objective },
      });
      return bounded(settings, request, existsSync(file) ? readFileSync(file, "utf8") : output);
    },
  };
}
