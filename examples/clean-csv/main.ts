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
  // Errors from harness-kit, parseArgs and the file system have a code. Any other is a bug, and needs its stack.
  if (!(error instanceof Refusal || (error instanceof Error && "code" in error))) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
