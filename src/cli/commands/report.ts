import { writeReport } from "../../observe/index.js";
import { say } from "../output.js";

export async function report(dir: string, { out }: { out: string }): Promise<void> {
  await writeReport(dir, { out });
  say(`Wrote ${out}`);
}
