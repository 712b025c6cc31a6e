import type { UserConsoleLog } from "vitest";
import type { Reporter, TestModule, Vitest } from "vitest/node";
import { SKIP_MARK } from "./prerequisite.js";

/** Ends a run with one list of what was skipped, and how to turn each on. */
export class SkippedReporter implements Reporter {
  readonly #reasons = new Set<string>();
  /** The ids of the test files that gave a reason. */
  readonly #explained = new Set<string | undefined>();
  #vitest!: Vitest;

  onInit(vitest: Vitest): void {
    this.#vitest = vitest;
  }

  onUserConsoleLog({ content, taskId = "" }: UserConsoleLog): void {
    for (const line of content.split("\n").filter((one) => one.startsWith(SKIP_MARK))) {
      this.#reasons.add(line.slice(SKIP_MARK.length));
      this.#explained.add(this.#vitest.state.idMap.get(taskId)?.file.id);
    }
  }

  onTestRunEnd(modules: readonly TestModule[]): void {
    // With -t, the tests that were not chosen count as skipped too.
    const unexplained = this.#vitest.config.testNamePattern ? [] : modules.filter(({ id }) => !this.#explained.has(id));
    const others = unexplained.flatMap(({ children, relativeModuleId }) => {
      const { length } = [...children.allTests("skipped")];
      return length > 0
        ? `${length} in ${relativeModuleId}: the skipIf or runIf there names the system or setting.`
        : [];
    });
    const lines = [...[...this.#reasons].sort(), ...others.sort()];
    if (lines.length > 0) console.log(`Skipped, and how to run them:\n${lines.map((line) => `- ${line}\n`).join("")}`);
    this.#reasons.clear();
    this.#explained.clear();
  }
}
