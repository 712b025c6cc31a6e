/** Whether a suite that needs an outside program can run. With HARNESS_KIT_REQUIRE_ALL set, a skip is a failure. */
export function prerequisite(name: string, found: boolean, howToGetIt: string) {
  if (found) return true;
  if (process.env.HARNESS_KIT_REQUIRE_ALL) throw new Error(`${name} is missing. ${howToGetIt}`);
  console.warn(`Skipping the tests that need ${name}. ${howToGetIt}`);
  return false;
}
