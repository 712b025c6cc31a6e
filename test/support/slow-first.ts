import { BaseSequencer, type TestSpecification } from "vitest/node";

const SLOW = /test\/(temporal|fix|project|crash|examples|package|cli|review|stores|observe)\//;

/** With no times from an earlier run, vitest goes by size, and a short file with one long test would end the run alone. */
export class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) => Number(SLOW.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}
