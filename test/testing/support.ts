import { join } from "node:path";
import { tempDir } from "../support/temp.js";

export const criteria = [
  { id: "a", description: "A holds" },
  { id: "b", description: "B holds" },
];
export const contract = { objective: "Write it", criteria };
export const sprintIn = () => ({ workDir: join(tempDir(), "work"), contract, retry: { minTimeoutMs: 0 } });
