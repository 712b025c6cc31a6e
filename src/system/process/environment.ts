import { AsyncLocalStorage } from "node:async_hooks";

/** What programs need in order to run, and nothing that holds a credential. Proxy URLs can, so they are left out. */
const ALLOWED = new RegExp(
  `^(${[
    "PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TMP|TEMP|TZ|LANG|LANGUAGE|LC_[A-Z]+|XDG_(CACHE|CONFIG|DATA|STATE)_HOME",
    "SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS",
    "JAVA_HOME|GOPATH|GOROOT|CARGO_HOME|RUSTUP_HOME|VIRTUAL_ENV|CONDA_PREFIX|PYENV_ROOT|DOTNET_ROOT|VOLTA_HOME",
    "PATHEXT|COMSPEC|SYSTEMROOT|SYSTEMDRIVE|WINDIR|USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|APPDATA|LOCALAPPDATA",
    "PROGRAMDATA|PROGRAMFILES|PROGRAMFILES\\(X86\\)",
  ].join("|")})$`,
  "i",
);

/** The environment that a child starts from. */
export function cleanEnvironment(): Record<string, string | undefined> {
  const names = Object.keys(process.env).filter((name) => ALLOWED.test(name));
  return Object.fromEntries(names.map((name) => [name, process.env[name]]));
}

export type Environment = Record<string, string | undefined>;
export type Rewrite = (env: Environment) => Environment;

const rewrites = new AsyncLocalStorage<Rewrite>();

/** Changes the variables of every child that `work` starts, whichever generator or evaluator starts it. Calls nest. */
export function withEnvironment<T>(rewrite: Rewrite, work: () => T): T {
  const outer = rewrites.getStore();
  return rewrites.run((env) => rewrite(outer?.(env) ?? env), work);
}

export const rewritten: Rewrite = (env) => rewrites.getStore()?.(env) ?? env;
