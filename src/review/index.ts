export { type ExportOptions, exportResults } from "../observe/export.js";
export { splitInput, withInput } from "../observe/item-view.js";
export { type ReviewServer, type ServeReviewOptions, serveReview } from "../observe/review-page/serve-review.js";
export {
  type Grader,
  type RegradeBatchOptions,
  type RegradeOutcome,
  regradeBatch,
} from "./regrade-batch.js";
