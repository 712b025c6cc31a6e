import * as z from "zod";
import { score, wholeNumber } from "../../core/validate.js";
import { dataOption, sourcesOption } from "../../models/material.js";
import { toolsOption } from "../../models/toolbox.js";
import { outputPathsOption } from "./visible-files.js";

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
