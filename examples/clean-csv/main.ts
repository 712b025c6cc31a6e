import { HarnessError } from "harness-kit";
import { cleanCsv } from "./clean-csv.js";
import { Refusal, readOptions, USAGE } from "./options.js";

const interrupt = new AbortController();
process.once("SIGINT", () => interrupt.abort());

try {
  const options = readOptions(process.argv.slice(2));
  if (options.help) console.log(USAGE);
  else {
    // npm runs scripts in the package's folder, and leaves the user's own in INIT_CWD.
    const { status } = await cleanCsv(options, process.env.INIT_CWD ?? process.cwd(), interrupt.signal);
    process.exitCode = status === "passed" ? 0 : 1;
  }
} catch (error) {
  const isFromTheSystem = error instanceof Error && "syscall" in error;
  if (!(error instanceof Refusal || error instanceof HarnessError || isFromTheSystem)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
