import { EXIT, warn } from "./output.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** One Ctrl-C can arrive twice: from the terminal, and again from npm, which passes it on. */
const ECHO_MS = 100;

/** Aborts on Ctrl-C, so that the run pauses. A second one exits at once, which loses no finished step either. */
export function pauseOnInterrupt(clearScreen: () => void): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (): void => {
    if (controller.signal.aborted) {
      if (performance.now() - firstAt > ECHO_MS) process.exit(EXIT.killed);
      return;
    }
    firstAt = performance.now();
    clearScreen();
    warn("Pausing. Press Ctrl-C again to exit at once.");
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, onSignal);
  return controller.signal;
}
