import { stat } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join, relative, sep } from "node:path";
import sirv from "sirv";
import { realPathInside } from "../../system/files/paths.js";
import { listen } from "../../system/process/listen.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import { type App, AppFault } from "./app.js";

const DOTFILE = /(^|\/)\./;

const slashed = (path: string) => path.split(sep).join("/");

/** The real file behind a path, relative to `root`, if it may be served. */
async function servable(outputDir: string, root: string, path: string): Promise<string | undefined> {
  const real = await realPathInside(root, join(root, path)).catch(() => undefined);
  if (real === undefined || !(await stat(real)).isFile()) return undefined;
  const file = slashed(relative(root, real));
  // Both names are checked, since a symlink can give a private file a harmless one.
  const isPrivate = DOTFILE.test(path) || DOTFILE.test(file) || leadsToNotes(slashed(relative(outputDir, real)));
  return isPrivate ? undefined : file;
}

/** Serves a folder of `outputDir` on loopback. */
export async function serveFolder(outputDir: string, folder: string): Promise<App> {
  const [top, root] = await Promise.all(
    [".", folder].map((path) => realPathInside(outputDir, path).catch(() => undefined)),
  );
  if (top === undefined || root === undefined) {
    throw new AppFault(`The output has no folder "${folder}" to serve.`, `Put the site's files in "${folder}".`);
  }
  const send = sirv(root, { dev: true, extensions: [] });

  const answer = async (request: IncomingMessage, response: ServerResponse) => {
    const { pathname, search } = new URL(`http://app${request.url}`);
    const path = decodeURIComponent(pathname);
    const isFolder = path.endsWith("/");
    const file = isFolder
      ? await servable(top, root, `${path}index.html`)
      : ((await servable(top, root, path)) ?? (await servable(top, root, `${path}.html`)));
    if (file !== undefined) {
      request.url = encodeURI(`/${file}`);
      // sirv does not watch the stream that it opens: an unreadable file would end the process.
      response.once("pipe", (source) => {
        source.on("error", () => response.destroy());
        response.once("close", () => source.destroy());
      });
      send(request, response);
    } else if (!isFolder && (await servable(top, root, `${path}/index.html`))) {
      response.writeHead(302, { location: `${pathname.replace(/^\/+/, "/")}/${search}` }).end();
    } else {
      response.writeHead(404, { "content-type": "text/plain" }).end("Not found");
    }
  };
  const refuse = (reply: ServerResponse) => (reply.headersSent ? reply.destroy() : reply.writeHead(400).end());
  return listen(createServer((request, response) => answer(request, response).catch(() => refuse(response))));
}
