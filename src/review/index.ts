export { type ExportOptions, exportResults } from "./export.js";
export { splitInput, withInput } from "./input.js";
export { type ReviewServer, type ServeReviewOptions, serveReview } from "./page/serve-review.js";
export {
  type Grader,
  type RegradeBatchOptions,
  type RegradeOutcome,
  regradeBatch,
} from "./regrade-batch.js";
