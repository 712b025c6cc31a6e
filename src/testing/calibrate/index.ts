export { JudgeRegressed, saveBaseline } from "./baseline.js";
export { calibrate } from "./calibrate.js";
export { casesFromAnswers, type UnlabelledCase } from "./cases-from-answers.js";
export type { Rate } from "./statistics.js";
export type { Agreement, CalibrateOptions, Calibration, CalibrationCase, Disagreement, Suggestion } from "./types.js";
