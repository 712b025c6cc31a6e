import * as z from "zod";
import type { Criterion } from "../../core/contract.js";
import type { Model, ModelReply } from "../../core/model.js";
import type { Submission } from "../../core/roles.js";
import type { Sources } from "../../core/sources.js";
import type { Tool, Toolset } from "../../core/tool.js";
import { score, trueOrFalse, wholeNumber } from "../../core/validate.js";
import { modelOption, type Question } from "../../models/ask.js";
import { dataOption, type Material, sourcesOption } from "../../models/material.js";
import { toolsOption } from "../../models/toolbox.js";
import type { JudgeExample } from "./prompt.js";
import { outputPathsOption } from "./visible-files.js";
import type { Work } from "./work.js";

/** The options of `modelJudge`. */
export interface ModelJudgeOptions {
  model: Model;
  /** What the work must be true to, by name: text, JSON values, or the bytes of an image or a PDF. Default: none. */
  sources?: Sources;
  /** Verdicts on other work, to show where you draw the line. Default: none. */
  examples?: readonly JudgeExample[];
  /** Added to the judge's own instructions. Default: none. */
  instructions?: string;
  /** Files or directories in `outputDir` to show whole: text, images, PDF. A missing one is a fail. Default: none. */
  files?: readonly string[];
  /** Gives the judge tools to list, read and search `outputDir`. Default: false. */
  readFiles?: boolean;
  /** Paths to keep from `files` and `readFiles`, besides .git and a project's progress notes. Default: none. */
  hide?: readonly string[];
  /** With any tools, a pass must point to a call that really ran in that review. Default: none. */
  tools?: readonly (Tool | Toolset)[];
  /**
   * "review": it writes evidence and checked quotes before each verdict. "yes-no": it is asked `yesNoJudge`'s question,
   * which small models answer far better, and writes a review only for scored criteria and where it answers neither.
   * "auto" is "yes-no" for a `localModel` that does not think and has no `examples` or tools. Default: "auto".
   */
  method?: "auto" | "review" | "yes-no";
  /** In one review. Default: 100. */
  maxToolCalls?: number;
  /** A longer prompt is an `error`. Default: 4,000,000 characters. */
  maxPromptLength?: number;
}

/** The options of `yesNoJudge`. */
export interface YesNoJudgeOptions
  extends Pick<ModelJudgeOptions, "model" | "sources" | "instructions" | "files" | "hide" | "maxPromptLength"> {
  /** After a bare "No", asks once more what is wrong, for the generator. It never changes the verdict. Default: true. */
  explain?: boolean;
}

const exampleSchema = z.strictObject({
  criterion: z.string().optional(),
  output: dataOption,
  status: z.enum(["pass", "fail"]),
  evidence: z.string().optional(),
  score: score.optional(),
  fix: z.string().optional(),
});

/** The options other than `model`, for factories that bring their own. */
export const judgeOptionsShape = {
  sources: sourcesOption.default({}),
  examples: z.array(exampleSchema).default([]),
  instructions: z.string().optional(),
  files: outputPathsOption.default([]),
  readFiles: z.boolean().default(false),
  hide: outputPathsOption.default([]),
  tools: toolsOption([]).default([]),
  maxToolCalls: wholeNumber(1).default(100),
  maxPromptLength: wholeNumber(1).default(4_000_000),
};

const { sources, instructions, files, hide, maxPromptLength } = judgeOptionsShape;
const method = z.enum(["auto", "review", "yes-no"], { error: 'use "auto", "review" or "yes-no"' }).default("auto");
const explain = trueOrFalse.default(true);

export const modelJudgeOptions = z.strictObject(
  { model: modelOption, ...judgeOptionsShape, method },
  { error: "use { model }" },
);
export const yesNoJudgeOptions = z.strictObject(
  { model: modelOption, sources, instructions, files, hide, explain, maxPromptLength },
  { error: "use { model }" },
);

/** A judge's options once they are checked, with its sources loaded. */
export interface JudgeSettings extends Omit<z.output<typeof modelJudgeOptions>, "sources" | "method"> {
  sources: Material[];
}

/** What a method of judging is given for one submission. */
export interface Judging {
  settings: JudgeSettings;
  submission: Submission<unknown>;
  /** The criteria that this method must judge, which may be only some of the submission's. */
  criteria: readonly Criterion[];
  work: Work;
  /** Asks the judge's model, with the images and PDFs of the sources and the work attached. */
  ask: (question: Question) => Promise<ModelReply>;
}
