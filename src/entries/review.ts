export {
  type Grader,
  type RegradeBatchOptions,
  type RegradeOutcome,
  regradeBatch,
} from "../measure/regrade-batch.js";
export { type ExportOptions, exportResults } from "../views/export.js";
export { splitInput, withInput } from "../views/item-view.js";
export { type ReviewServer, type ServeReviewOptions, serveReview } from "../views/review-page/serve-review.js";
export { isInStore } from "../views/target.js";
