export { GitWorkspace } from "./git-workspace.js";
export { ignoredIn, type Location, locate } from "./locate.js";
export { exportSnapshot, readGitSnapshot } from "./read-snapshot.js";
