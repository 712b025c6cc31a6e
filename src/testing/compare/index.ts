export { compare } from "./compare.js";
export type { ComparedRun, CompareOptions, CompareTask, Comparison, Variant, VariantSummary } from "./types.js";
