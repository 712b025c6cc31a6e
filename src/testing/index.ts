export { JudgeRegressed, saveBaseline } from "./calibrate/baseline.js";
export { calibrate } from "./calibrate/calibrate.js";
export { casesFromAnswers, type UnlabelledCase } from "./calibrate/cases-from-answers.js";
export type { Rate } from "./calibrate/statistics.js";
export type {
  Agreement,
  CalibrateOptions,
  Calibration,
  CalibrationCase,
  Disagreement,
  Suggestion,
} from "./calibrate/types.js";
export { compare } from "./compare/compare.js";
export type { ComparedRun, CompareOptions, CompareTask, Comparison, Variant, VariantSummary } from "./compare/types.js";
export { type MockClaude, type MockClaudeOptions, mockClaude } from "./mock-claude/server.js";
export type { MockClaudeReply, MockClaudeRequest, MockClaudeScript } from "./mock-claude/types.js";
export { recordedModel } from "./recorded-model.js";
export { type RunEvaluatorOptions, runEvaluator } from "./run-evaluator.js";
export type { Script, Scripted } from "./script.js";
export {
  type EvaluatorStep,
  type GeneratorStep,
  type ModelCall,
  type ModelStep,
  scriptedEvaluator,
  scriptedGenerator,
  scriptedModel,
} from "./scripted-roles.js";
export { crashAt, stopAt } from "./stop-at.js";
export { type StoreCheck, type StoreConformanceOptions, storeConformance } from "./store-conformance.js";
