import type { Node } from "jsonc-parser";
import { show } from "../../core/validate.js";
import type { Entry, Feature, Refuse, Slot } from "../features.js";

const STEP_KEYS = [
  ...["steps", "acceptancecriteria", "acceptance", "criteria", "verification", "verificationsteps"],
  ...["teststeps", "testcriteria", "successcriteria"],
];
const FLAG_KEYS = ["passed", "passing", "done", "complete", "completed"];
const DEPENDENCY_KEYS = ["dependencies", "dependson", "depends", "deps", "blockedby"];
const PRIORITY_WORDS = ["critical", "high", "medium", "low"];

/** Each word for a finished feature, with the word that usually stands against it. */
const OPPOSITES = new Map([
  ["done", "pending"],
  ["completed", "pending"],
  ["complete", "pending"],
  ["finished", "pending"],
  ["verified", "pending"],
  ["passing", "failing"],
  ["passed", "failed"],
  ["pass", "fail"],
]);
const NOT_BEGUN = ["pending", "todo", "notstarted", "failing", "failed", "fail", "planned", "open", "backlog", "new"];
const UNDER_WAY = [
  ...["inprogress", "active", "doing", "wip", "started", "partial", "incomplete", "implemented", "untested", "testing"],
  ...["ready", "specready", "draft", "proposed", "queued", "review", "inreview", "blocked", "skipped"],
];

const SKIPPED = new Map<string, "cancelled" | "deferred">([
  ["cancelled", "cancelled"],
  ["canceled", "cancelled"],
  ["wontdo", "cancelled"],
  ["wontfix", "cancelled"],
  ["deferred", "deferred"],
  ["postponed", "deferred"],
]);

const plain = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, "");

/** Whether a status means done. An unknown word gives undefined, since a guess could skip or revive a feature. */
function meansPassing(word: string): boolean | undefined {
  if (OPPOSITES.has(plain(word))) return true;
  return [...NOT_BEGUN, ...UNDER_WAY, ...SKIPPED.keys()].includes(plain(word)) ? false : undefined;
}

/** The words to write, which are the file's own wherever it has shown them. */
export function statusWords(used: readonly string[]): Pick<Slot, "passing" | "failing"> {
  const passing = used.find((word) => OPPOSITES.has(plain(word)));
  const failing = used.find((word) => NOT_BEGUN.includes(plain(word)));
  const counterpart = [...OPPOSITES].find(([, opposite]) => opposite === plain(failing ?? ""))?.[0];
  return {
    passing: passing ?? counterpart ?? "done",
    failing: failing ?? OPPOSITES.get(plain(passing ?? "")) ?? "pending",
  };
}

/** An object's values by name, in any letter case and with or without separators. The last of a repeated key counts. */
export function propertiesOf(object: Node): Map<string, Node> {
  const pairs = (object.children ?? []).map(({ children }) => children as [Node, Node]);
  return new Map(pairs.map(([key, value]) => [plain(key.value), value]));
}

/** All the text in a value, so that a step written as an object loses nothing. */
function textsOf(node: Node | undefined): string[] {
  if (!node || node.type === "null") return [];
  if (node.type === "array") return (node.children ?? []).flatMap(textsOf);
  if (node.type === "object") return [(node.children ?? []).flatMap(textsOf).join("; ")].filter(Boolean);
  if (node.type === "property") return [(node.children ?? []).flatMap(textsOf).join(": ")];
  return String(node.value).trim() === "" ? [] : [String(node.value)];
}

const textsUnder = (properties: Map<string, Node>, keys: string[]): string[] =>
  keys.flatMap((key) => textsOf(properties.get(key)));

function priorityOf(text: string | undefined): number | undefined {
  const word = text?.trim().toLowerCase() ?? "";
  if (/^p?-?\d+(\.\d+)?$/.test(word)) return Number(word.replace("p", ""));
  return PRIORITY_WORDS.includes(word) ? PRIORITY_WORDS.indexOf(word) : undefined;
}

/** The value that says whether a feature passes. Under a key like `completed`, anything but a boolean is a remark. */
export function statusOf(properties: Map<string, Node>): Node | undefined {
  const flag = FLAG_KEYS.map((key) => properties.get(key)).find((value) => value?.type === "boolean");
  return properties.get("passes") ?? properties.get("status") ?? flag;
}

/** Why a feature with this status is not to be built, if it is not. */
function skippedOf(properties: Map<string, Node>): Feature["skipped"] {
  const status = properties.get("status");
  return status?.type === "string" ? SKIPPED.get(plain(status.value)) : undefined;
}

/** What Task Master says of a task besides its description. */
function detailsOf(properties: Map<string, Node>): string[] {
  return [
    ...textsOf(properties.get("details")).map((text) => `Details: ${text}`),
    ...textsOf(properties.get("teststrategy")).map((text) => `Test strategy: ${text}`),
  ];
}

function subtaskStep(subtask: Node): string[] {
  if (subtask.type !== "object") return textsOf(subtask).map((text) => `Subtask: ${text}`);
  const properties = propertiesOf(subtask);
  if (skippedOf(properties)) return [];
  const headline = [...new Set(textsUnder(properties, ["title", "name", "description"]))].join(": ");
  const lines = [headline, ...detailsOf(properties), ...textsUnder(properties, STEP_KEYS)].filter(Boolean);
  return lines.length > 0 ? [`Subtask: ${lines.join("\n  ")}`] : [];
}

function passesOf(status: Node | undefined, place: string, refuse: Refuse): boolean {
  if (!status || status.type === "null") return false;
  if (status.type === "boolean") return status.value;
  const passes = status.type === "string" ? meansPassing(status.value) : undefined;
  if (passes !== undefined) return passes;
  const found = status.children ? `a${status.type === "array" ? " list" : "n object"}` : show(status.value);
  return refuse(status, `${place} has the unknown status ${found}; use true or false, or "done" or "pending".`);
}

export function entryOf(node: Node, position: number, refuse: Refuse): Omit<Entry, "slot"> {
  if (node.type !== "object") refuse(node, `feature ${position} is not an object; use { description, steps, passes }.`);
  const properties = propertiesOf(node);
  const text = (key: string): string | undefined => textsOf(properties.get(key)).join("\n") || undefined;

  const id = text("id");
  const place = `feature ${position}${id === undefined ? "" : ` (id ${show(id)})`}`;
  const names = textsUnder(properties, ["title", "name", "feature"]);
  const described = textsUnder(properties, ["description", "uservisiblebehavior"]).join("\n") || names[0];
  const description = described ?? refuse(node, `${place} has no description; give it one.`);
  const title = names[0] === description ? undefined : names[0];
  const category = text("category");
  const priority = priorityOf(text("priority"));
  const passes = passesOf(statusOf(properties), place, refuse);
  const skipped = passes ? undefined : skippedOf(properties);
  const keySteps = textsUnder(properties, STEP_KEYS);
  const listed = properties.get("subtasks");
  const subtasks = listed?.type === "array" ? (listed.children ?? []) : [];
  const fields = {
    description,
    steps: [...keySteps, ...detailsOf(properties), ...subtasks.flatMap(subtaskStep)],
    passes,
    ...(skipped && { skipped }),
    ...(title !== undefined && { title }),
    ...(category !== undefined && { category }),
    ...(priority !== undefined && { priority }),
  };
  // To depend on the subtask "2.1" is to depend on task 2, which is built whole.
  const subtaskIds = subtasks.flatMap((one) => (one.type === "object" ? textsOf(propertiesOf(one).get("id")) : []));
  const subtaskNames = subtaskIds.map((own) => `${id}.${own}`);
  const needs = textsUnder(properties, DEPENDENCY_KEYS).filter((name) => !subtaskNames.includes(name));
  return { offset: node.offset, fields, id, names: [...names, description, ...subtaskNames], needs, keySteps };
}
