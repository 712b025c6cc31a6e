export {
  type Agreement,
  type CalibrateOptions,
  type Calibration,
  type CalibrationCase,
  calibrate,
  casesFromAnswers,
  type Disagreement,
  JudgeRegressed,
  type Rate,
  type Suggestion,
  saveBaseline,
  type UnlabelledCase,
} from "./calibrate/index.js";
export {
  type ComparedRun,
  type CompareOptions,
  type CompareTask,
  type Comparison,
  compare,
  type Variant,
  type VariantSummary,
} from "./compare/index.js";
export {
  type MockClaude,
  type MockClaudeOptions,
  type MockClaudeReply,
  type MockClaudeRequest,
  type MockClaudeScript,
  mockClaude,
} from "./mock-claude/index.js";
export { recordedModel } from "./recorded-model.js";
export { type RunEvaluatorOptions, runEvaluator } from "./run-evaluator.js";
export type { Script, Scripted } from "./script.js";
export { type EvaluatorStep, scriptedEvaluator } from "./scripted-evaluator.js";
export { type GeneratorStep, scriptedGenerator } from "./scripted-generator.js";
export { type ModelCall, type ModelStep, scriptedModel } from "./scripted-model.js";
export { crashAt, stopAt } from "./stop-at.js";
export { type StoreCheck, type StoreConformanceOptions, storeConformance } from "./store-conformance.js";
