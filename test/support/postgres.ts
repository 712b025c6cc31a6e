import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import getPort from "get-port";
import pRetry from "p-retry";
import pg from "pg";
import which from "which";

const NOBODY = 65534;
const DEBIAN = "/usr/lib/postgresql";
const debianBins = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];
const find = (name) =>
  which.sync(name, { nothrow: true, path: [process.env.PATH, ...debianBins, "/usr/sbin"].join(":") });

export const initdb = find("initdb");
export const pgbouncer = find("pgbouncer");
// Neither program runs as root.
const user = process.geteuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

async function launch(program, args, url, cwd) {
  const child = spawn(program, args, { ...user, cwd, stdio: "ignore" });
  const exited = once(child, "exit");
  const connect = async () => {
    const client = new pg.Client(url).on("error", () => {});
    await client.connect();
    await client.end();
  };
  await pRetry(connect, { retries: 400, factor: 1, minTimeout: 100 });
  return (signal) => {
    child.kill(signal);
    return exited;
  };
}

/** A server of its own on loopback. `crash` ends it with no shutdown, and `restart` brings it back. */
export async function startPostgres({ fsync = false } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "harness-kit-postgres-")));
  if (user.uid) chownSync(dir, NOBODY, NOBODY);
  const data = join(dir, "data");
  const options = { ...user, cwd: dir, stdio: "ignore" } as const;
  execFileSync(initdb, ["-D", data, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"], options);
  const port = await getPort({ host: "127.0.0.1" });
  const url = `postgres://test@127.0.0.1:${port}/postgres`;
  const args = ["-D", data, "-h", "127.0.0.1", "-p", `${port}`, "-k", "", ...(fsync ? [] : ["-F"])];
  const start = () => launch(join(dirname(realpathSync(initdb)), "postgres"), args, url, dir);
  let kill = await start();
  let killPooler: typeof kill | undefined;
  const pools = [];
  return {
    url,
    pool: (more = {}) => pools[pools.push(new pg.Pool({ connectionString: url, ...more }).on("error", () => {})) - 1],
    crash: () => kill("SIGQUIT"),
    restart: async () => {
      kill = await start();
    },
    /** Resolves to the URL of a PgBouncer in transaction mode, with two connections to the server. */
    startPooler: async () => {
      const poolerPort = await getPort({ host: "127.0.0.1" });
      const settings = `[databases]\npostgres = host=127.0.0.1 port=${port} user=test\n[pgbouncer]\nlisten_addr = 127.0.0.1
listen_port = ${poolerPort}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n`;
      writeFileSync(join(dir, "pooler.ini"), settings);
      const poolerUrl = `postgres://test@127.0.0.1:${poolerPort}/postgres`;
      killPooler = await launch(pgbouncer, ["pooler.ini"], poolerUrl, dir);
      return poolerUrl;
    },
    stop: async () => {
      await Promise.all(pools.map((pool) => pool.end()));
      await killPooler?.("SIGKILL");
      await kill("SIGQUIT");
      rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
