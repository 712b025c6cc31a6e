import { serveReview } from "../../review/index.js";
import { say } from "../output.js";
import { userName } from "./answer.js";

export async function review(dir: string, { port, by = userName() }: { port?: number; by?: string }): Promise<void> {
  const server = await serveReview(dir, { port, by });
  say(`Open this link. Whoever has it can read and answer every item.\n  ${server.url}\nPress Ctrl-C to stop.`);
  await new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  await server.close();
}
