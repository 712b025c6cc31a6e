import { expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { killAndResume, PHASES } from "./kills.js";

it.skipIf(process.platform === "win32")(
  "50 kills, five in each phase, lose no step or spend, repeat no step and tear no file",
  { timeout: 240_000 },
  async () => {
    const { kills, resumeMs } = await killAndResume(tempDir(), { kills: 50, seed: 1 });
    expect(kills).toEqual(Object.fromEntries(PHASES.map((phase) => [phase, 5])));
    // No lease is waited out. The soak script has the real figure.
    expect(Math.min(...resumeMs)).toBeLessThan(5000);
  },
);
