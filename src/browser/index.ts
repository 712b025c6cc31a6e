export { type BrowserOptions, browser } from "./browser.js";
export type { BrowserCheck, CheckFunction, CheckOptions, CheckResult, Visit } from "./check.js";
export { type AccessibleOptions, accessible } from "./checks/accessible.js";
export { flow } from "./checks/flow.js";
export { type NoConsoleErrorsOptions, noConsoleErrors } from "./checks/no-console-errors.js";
export { type NoOverflowOptions, noOverflow } from "./checks/no-overflow.js";
export type { DialogAnswer, DialogRecord } from "./dialogs.js";
export type { AppOptions } from "./options.js";
export { browserTools } from "./tools/browser-tools.js";
