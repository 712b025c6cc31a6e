export { type ProgressListener, type ProgressOptions, progress } from "./progress/progress.js";
