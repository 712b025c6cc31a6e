export { JudgeRegressed, saveBaseline } from "../measure/calibrate/baseline.js";
export { calibrate } from "../measure/calibrate/calibrate.js";
export { casesFromAnswers, type UnlabelledCase } from "../measure/calibrate/cases-from-answers.js";
export type { Rate } from "../measure/calibrate/statistics.js";
export type {
  Agreement,
  CalibrateOptions,
  Calibration,
  CalibrationCase,
  Disagreement,
  Suggestion,
} from "../measure/calibrate/types.js";
export { compare } from "../measure/compare/compare.js";
export type {
  ComparedRun,
  CompareOptions,
  CompareTask,
  Comparison,
  Variant,
  VariantSummary,
} from "../measure/compare/types.js";
export { type RunEvaluatorOptions, runEvaluator } from "../measure/run-evaluator.js";
export { type MockClaude, type MockClaudeOptions, mockClaude } from "../testing/mock-claude/server.js";
export type { MockClaudeReply, MockClaudeRequest, MockClaudeScript } from "../testing/mock-claude/types.js";
export { recordedModel } from "../testing/recorded-model.js";
export type { Script, Scripted } from "../testing/script.js";
export {
  type EvaluatorStep,
  type GeneratorStep,
  type ModelCall,
  type ModelStep,
  scriptedEvaluator,
  scriptedGenerator,
  scriptedModel,
} from "../testing/scripted-roles.js";
export { crashAt, stopAt } from "../testing/stop-at.js";
export { type StoreCheck, type StoreConformanceOptions, storeConformance } from "../testing/store-conformance.js";
