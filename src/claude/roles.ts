import * as z from "zod";
import type { Evaluator, Generator } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import { judgeOptionsShape } from "../evaluators/judge/options.js";
import { type ModelJudgeOptions, modelJudge } from "../evaluators/model-judge.js";
import {
  type GeneratorFactory,
  generatorOptionsShape,
  type ModelGeneratorOptions,
  modelGenerator,
} from "../generators/model-generator.js";
import { type ClaudeOptions, claudeOptionsShape } from "./call.js";
import { claudeModel } from "./claude-model.js";

/** The options of `claudeGenerator`. */
export interface ClaudeGeneratorOptions<Output = string>
  extends ClaudeOptions,
    Omit<ModelGeneratorOptions<Output>, "model"> {}

/** The options of `claudeJudge`. */
export interface ClaudeJudgeOptions extends ClaudeOptions, Omit<ModelJudgeOptions, "model"> {}

const generatorOptions = z.strictObject({ ...claudeOptionsShape, ...generatorOptionsShape });
const judgeOptions = z.strictObject({ ...claudeOptionsShape, ...judgeOptionsShape });

/** Turns Claude's own options into a `model`, and leaves the rest. */
function overClaude<Rest>({ client, model, maxOutputTokens, effort, prices, ...rest }: ClaudeOptions & Rest) {
  return { ...rest, model: claudeModel({ client, model, maxOutputTokens, effort, prices }) };
}

/** `modelGenerator` over `claudeModel`, with the options of both. */
export const claudeGenerator = ((options: unknown = {}) =>
  modelGenerator(overClaude(parseOptions("claudeGenerator", generatorOptions, options)))) as GeneratorFactory<
  Omit<ClaudeGeneratorOptions, "schema">
> &
  (() => Generator<string>);

/** `modelJudge` over `claudeModel`, with the options of both. */
export function claudeJudge<Output = unknown>(options: ClaudeJudgeOptions = {}): Evaluator<Output> {
  return modelJudge(overClaude(parseOptions("claudeJudge", judgeOptions, options)));
}
