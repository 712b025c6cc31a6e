import { errnoOf, HarnessError } from "../core/errors.js";

interface Peers {
  "@temporalio/activity": typeof import("@temporalio/activity");
  "@temporalio/worker": typeof import("@temporalio/worker");
}

/** Loaded on use, so that importing this entry needs none of them. */
export async function importPeer<Name extends keyof Peers>(name: Name): Promise<Peers[Name]> {
  try {
    return await import(name);
  } catch (cause) {
    if (errnoOf(cause) !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new HarnessError(
      "MISSING_DEPENDENCY",
      `harness-kit/temporal needs ${name}. Run: npm install @temporalio/activity @temporalio/client ` +
        "@temporalio/worker @temporalio/workflow",
      { cause },
    );
  }
}
