export { GitWorkspace } from "./git-workspace.js";
export { ignoredIn, type Location, listedIn, locate } from "./locate.js";
export { exportSnapshot, readGitSnapshot } from "./read-snapshot.js";
