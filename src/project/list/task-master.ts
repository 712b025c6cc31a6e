import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findNodeAtLocation, type Node, parse } from "jsonc-parser";
import { errnoOf } from "../../core/errors.js";
import { show } from "../../core/validate.js";
import type { Refuse } from "./entry.js";

const DEFAULT_TAG = "master";

/** The tag that `task-master use-tag` chose, for a list in .taskmaster/tasks. */
function currentTag(listPath: string): string | undefined {
  const home = dirname(dirname(listPath));
  if (basename(home) !== ".taskmaster") return undefined;
  try {
    return parse(readFileSync(join(home, "state.json"), "utf8"))?.currentTag;
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Task Master keeps a separate list under each tag, and works on one of them. Undefined for any other file. */
export function taggedTasks(path: string, root: Node, refuse: Refuse): { nodes: Node[]; scope?: string } | undefined {
  const tags = new Map<string, Node[]>();
  for (const { children } of root.type === "object" ? (root.children ?? []) : []) {
    const [name, value] = children as [Node, Node];
    const tasks = findNodeAtLocation(value, ["tasks"]);
    if (tasks?.type === "array") tags.set(name.value, tasks.children ?? []);
  }
  if (tags.size === 0) return undefined;
  const used = [...tags.keys()].filter((tag) => tags.get(tag)?.length);
  if (used.length <= 1) return { nodes: tags.get(used[0] ?? DEFAULT_TAG) ?? [] };

  const tag = currentTag(path) ?? DEFAULT_TAG;
  if (!used.includes(tag)) {
    const fix = "choose one with task-master use-tag";
    refuse(root, `the tag ${show(tag)} has no tasks, and ${used.map(show).join(", ")} do; ${fix}.`);
  }
  const others = used.filter((other) => other !== tag).map(show);
  return { nodes: tags.get(tag) as Node[], scope: `Only the tag ${show(tag)} was read, and not ${others.join(", ")}.` };
}
