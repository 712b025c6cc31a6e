export { GitWorkspace } from "./git-workspace.js";
export { type Location, locate } from "./locate.js";
export { exportSnapshot, readGitSnapshot } from "./read-snapshot.js";
