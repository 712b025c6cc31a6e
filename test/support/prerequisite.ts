/** Starts a log line that is meant for skipped-reporter.ts, which alone shows it. */
export const SKIP_MARK = "[skipped] ";

/** Whether tests that are off by default can run. If not, the list at the end of the run says how to turn them on. */
export function optional(name: string, found: boolean, howToGetIt: string) {
  if (!found) console.warn(`${SKIP_MARK}${name}: ${howToGetIt}`);
  return found;
}

/** The same for an outside program that the whole suite needs. With HARNESS_KIT_REQUIRE_ALL set, a skip is a failure. */
export function prerequisite(name: string, found: boolean, howToGetIt: string) {
  if (!found && process.env.HARNESS_KIT_REQUIRE_ALL) throw new Error(`${name} is missing. ${howToGetIt}`);
  return optional(name, found, howToGetIt);
}
