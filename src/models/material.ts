import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import type { Model, ModelAttachment } from "../core/model.js";
import type { Sources } from "../core/sources.js";
import { asText, fence, lossIn, paragraphs } from "./fence.js";

/** The most that is read from files for one request. With base64 it stays under the 32 MB that Claude takes. */
export const MAX_MATERIAL_BYTES = 20 * 1024 * 1024;

/** Something that a model can be shown. */
export type Material = { name: string; text: string } | ModelAttachment;

const SIGNATURES: [RegExp, ModelAttachment["mediaType"]][] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"],
];

/** Goes by the content, since a file's extension can be wrong. Undefined for bytes that are not UTF-8 text, an image or a PDF. */
export function materialOf(name: string, data: Uint8Array): Material | undefined {
  const head = String.fromCharCode(...data.subarray(0, 12));
  const mediaType = SIGNATURES.find(([signature]) => signature.test(head))?.[1];
  if (mediaType) return { name, mediaType, data };
  return isUtf8(data) && !data.includes(0) ? { name, text: new TextDecoder().decode(data) } : undefined;
}

/** Reads a path that `realPathInside` gave. Throws with the reason if it cannot be shown whole. */
export async function readMaterial(name: string, realPath: string): Promise<Material> {
  const stats = await stat(realPath);
  if (!stats.isFile()) throw new Error(`${name} is not a regular file`);
  if (stats.size > MAX_MATERIAL_BYTES) throw new Error(`${name} is over the limit of ${MAX_MATERIAL_BYTES} bytes`);
  const material = materialOf(name, await readFile(realPath));
  if (!material) throw new Error(`${name} is not UTF-8 text, a PNG, JPEG, GIF or WebP image, or a PDF`);
  return material;
}

export function isAttachment(material: Material): material is ModelAttachment {
  return "data" in material;
}

function kindOf({ mediaType }: ModelAttachment): "images" | "pdfs" {
  return mediaType === "application/pdf" ? "pdfs" : "images";
}

export function canSee(model: Pick<Model, "accepts">, material: Material): boolean {
  return !isAttachment(material) || model.accepts?.includes(kindOf(material)) === true;
}

/** Why `model` cannot be shown all of `materials`, if it cannot. */
export function whyUnseen(model: Pick<Model, "accepts">, materials: readonly Material[]): string | undefined {
  const unseen = materials.filter(isAttachment).find((attachment) => !canSee(model, attachment));
  return unseen && `${unseen.name} is ${unseen.mediaType}, but the model's \`accepts\` lacks "${kindOf(unseen)}"`;
}

export function renderMaterials(kind: string, materials: readonly Material[], enclose = fence): string {
  return paragraphs(
    ...materials.map((material) =>
      isAttachment(material)
        ? `The ${kind} ${JSON.stringify(material.name)} is attached (${material.mediaType}).`
        : enclose(kind, material.text, material.name),
    ),
  );
}

function refuseLoss(value: unknown, context: z.RefinementCtx): void {
  const loss = value === undefined ? { path: [], fix: "use text, or a value that JSON can hold" } : lossIn(value);
  if (loss) context.addIssue({ code: "custom", path: loss.path, message: loss.fix });
}

export const dataOption = z.unknown().superRefine(refuseLoss);
const sourceOption = z.unknown().superRefine((value, context) => {
  if (!(value instanceof Uint8Array)) refuseLoss(value, context);
});
export const sourcesOption = z.record(z.string(), sourceOption, { error: "use an object, such as { transcript }" });

/** Takes its own copy of a factory's sources. Throws `INVALID_OPTIONS` if `model` cannot be shown one. */
export function loadSources(functionName: string, sources: Sources, model: Pick<Model, "accepts">): Material[] {
  const refuse = (problem: string): never => {
    throw new HarnessError("INVALID_OPTIONS", `${functionName}: sources.${problem}.`);
  };
  const materials = Object.entries(sources)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, value]) =>
      value instanceof Uint8Array
        ? (materialOf(name, Uint8Array.from(value)) ??
          refuse(`${name} is not UTF-8 text, an image or a PDF; convert it to one of those`))
        : { name, text: asText(value) },
    );
  const unseen = whyUnseen(model, materials);
  return unseen
    ? refuse(`${unseen}; use a model that takes it, or give it as text`)
    : materials.map((one) => (isAttachment(one) ? { ...one, stable: true } : one));
}

/** A role's own sources, and then the sprint's under any other name. Throws if `model` cannot be shown one. */
export function withSprintSources(own: Material[], sprint: Sources = {}, model: Pick<Model, "accepts">): Material[] {
  const others = Object.entries(sprint).filter(([name]) => !own.some((material) => material.name === name));
  return [...own, ...loadSources("runSprint", Object.fromEntries(others), model)];
}
