// This is apart from judge.ts so that a program that imports only the evaluators does not bundle Anthropic's SDK.
import * as z from "zod";
import type { Evaluator } from "../../core/roles.js";
import { parseOptions } from "../../core/validate.js";
import { type ClaudeOptions, claudeOptionsShape, withClaudeModel } from "../../models/claude/claude-model.js";
import { modelJudge } from "./judge.js";
import { judgeOptionsShape, type ModelJudgeOptions } from "./options.js";

/** The options of `claudeJudge`. */
export interface ClaudeJudgeOptions extends ClaudeOptions, Omit<ModelJudgeOptions, "model"> {}

const optionsSchema = z.strictObject({ ...claudeOptionsShape, ...judgeOptionsShape });

/** `modelJudge` over `claudeModel`, with the options of both. */
export function claudeJudge<Output = unknown>(options: ClaudeJudgeOptions = {}): Evaluator<Output> {
  return modelJudge(withClaudeModel(parseOptions("claudeJudge", optionsSchema, options)));
}
