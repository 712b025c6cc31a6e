import { fingerprintOf } from "../../core/fingerprint.js";
import type { Toolset } from "../../core/tool.js";
import { parseOptions } from "../../core/validate.js";
import { AppFault } from "../app/app.js";
import { type AppOptions, appSchema, identityOf } from "../options.js";
import { openSession } from "../session.js";
import { Driver } from "./driver.js";
import { toolList } from "./tool-list.js";

/**
 * A browser on the running app, for a model to drive. Opening it throws when nothing can be judged: no Chromium, or a
 * `url` that is down. An app that will not start is the work's fault, so then it opens, and every tool throws with the log.
 */
export function browserTools(options: AppOptions): Toolset {
  const app = parseOptions("browserTools", appSchema, options);
  return {
    fingerprint: fingerprintOf(["browserTools", identityOf(app)]),
    open: async (context) => {
      const session = await openSession(app, context).catch((error) => {
        if (error instanceof AppFault) return error;
        throw error;
      });
      if (session instanceof AppFault) {
        const refuse = () => {
          throw session;
        };
        return { tools: toolList(refuse), close: async () => {} };
      }
      const driver = new Driver(session, context.signal);
      // Only a `url` can be down through no fault of the work, and that must be known before a model is paid.
      if (app.url) {
        await driver
          .use(async () => {})
          .catch(async (error) => {
            if (error instanceof AppFault) return;
            await session.close();
            throw error;
          });
      }
      return { tools: toolList(() => driver), close: session.close };
    },
  };
}
