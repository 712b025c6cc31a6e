import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, Connection } from "@temporalio/client";
import { execa } from "execa";
import getPort from "get-port";
import { vi } from "vitest";
import which from "which";
import { prerequisite } from "../support/prerequisite.js";

const cli = which.sync(process.env.TEMPORAL_CLI || "temporal", { nothrow: true });

export const hasTemporal = prerequisite(
  "the Temporal CLI",
  cli !== null,
  "Put temporal on PATH (conda-forge has temporalio-cli), or set TEMPORAL_CLI.",
);

/** A development server on loopback that keeps everything in memory, and a directory that lasts as long. */
export async function startServer() {
  const dir = mkdtempSync(join(tmpdir(), "harness-kit-test-"));
  const port = await getPort({ host: "127.0.0.1" });
  const address = `127.0.0.1:${port}`;
  const settings = [
    "frontend.enableServerVersionCheck=false",
    // A dead worker's workflow task would otherwise hold its job for 10 seconds.
    'history.defaultWorkflowTaskTimeout="3s"',
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
  ].flatMap((setting) => ["--dynamic-config-value", setting]);
  const server = execa(
    cli,
    ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", `${port}`, ...settings],
    {
      env: { HOME: dir, XDG_CONFIG_HOME: dir, TMPDIR: dir },
      extendEnv: false,
      stdio: "ignore",
      reject: false,
    },
  );
  const connection = Connection.lazy({ address, channelArgs: { "grpc.max_reconnect_backoff_ms": 1000 } });
  const stop = async () => {
    await connection.close();
    server.kill("SIGKILL");
    await server;
    rmSync(dir, { recursive: true, force: true });
  };
  const ready = vi.waitFor(() => connection.workflowService.describeNamespace({ namespace: "default" }), 40_000);
  await ready.catch(async (error) => {
    await stop();
    throw error;
  });
  return { address, dir, client: new Client({ connection }), stop };
}
