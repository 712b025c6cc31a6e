import type { Git, GitCall } from "./git.js";

/** Where HEAD is. `commit` is missing before the first commit, and `branch` when HEAD is detached. */
export interface Head {
  commit?: string;
  branch?: string;
}

/** How the files differ from an index. A directory ends in a slash. */
export interface Status extends Head {
  changed: string[];
  deleted: string[];
  /** A directory here is a nested repository. */
  untracked: string[];
  ignored: string[];
  /** Differs between the index and HEAD. */
  staged: string[];
  /** In the index, and not in HEAD. */
  added: string[];
  submodules: string[];
}

const STATUS = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--ignore-submodules=none"];

/** One call gives HEAD and every kind of change. It writes nothing. Default: the repository's own index. */
export async function readStatus(git: Git, call?: GitCall): Promise<Status> {
  const command = ["--no-optional-locks", "status"];
  const output = await git.run([...command, ...STATUS, "--untracked-files=all", "--ignored=matching"], call);
  const status: Status = {
    changed: [],
    deleted: [],
    untracked: [],
    ignored: [],
    staged: [],
    added: [],
    submodules: [],
  };
  for (const line of output.split("\0")) {
    const [kind, first = "", second = "", ...rest] = line.split(" ");
    if (kind === "?") status.untracked.push(line.slice(2));
    else if (kind === "!") status.ignored.push(line.slice(2));
    else if (first === "branch.oid" && second !== "(initial)") status.commit = second;
    else if (first === "branch.head" && second !== "(detached)") status.branch = second;
    else if (kind === "u") status.changed.push(rest.slice(7).join(" "));
    else if (kind === "1") {
      const path = rest.slice(5).join(" ");
      if (first[0] !== ".") status.staged.push(path);
      if (first.includes("A")) status.added.push(path);
      if (first[1] === "D") status.deleted.push(path);
      else if (first[1] !== ".") (second[0] === "S" ? status.submodules : status.changed).push(path);
    }
  }
  return status;
}

export function changedPaths({ changed, deleted, untracked }: Status): string[] {
  return [...changed, ...deleted, ...untracked];
}
