// Reviews a page that gets stuck, and prints what the test needs to know once it has.
import { browser } from "harness-kit/browser";

const listeners = () => ["SIGINT", "SIGTERM", "SIGHUP"].map((name) => process.listenerCount(name)).join();
const before = listeners();
const check = async (page) => {
  await page.evaluate("setTimeout(() => { for (;;); })");
  console.log(listeners() === before ? "signals untouched" : "signals taken");
  await new Promise(() => {});
};
await browser({ static: true, check }).evaluate({
  output: "",
  outputDir: process.cwd(),
  evidenceDir: process.cwd(),
  criteria: [{ id: "stuck", description: "It never ends." }],
  signal: new AbortController().signal,
  recordUsage: () => {},
});
