import { choicesIn, type Path, partsAt, type Schema } from "../../core/schema-parts.js";
import { EMPTY_OUTPUT } from "../report/attempts.js";
import { type Content, type Html, html } from "../report/html.js";
import { isEmptyOutput, outputText } from "../words.js";

/** Past these limits, data is shown and edited as JSON. */
const MAX_FIELDS = 300;
const MAX_DEPTH = 6;

const isData = (value: unknown): value is object => typeof value === "object" && value !== null;

const childrenOf = (data: object): [string | number, unknown][] =>
  Array.isArray(data) ? [...data.entries()] : Object.entries(data);

const nameOf = (step: string | number): string => (typeof step === "number" ? String(step + 1) : step);

function fieldsOf(value: unknown, path: Path = []): [Path, unknown][] {
  if (!isData(value) || path.length > MAX_DEPTH) return [[path, value]];
  return childrenOf(value).flatMap(([step, child]) => fieldsOf(child, [...path, step]));
}

function hasFewFields(output: unknown): boolean {
  const fields = isData(output) ? fieldsOf(output) : [];
  return fields.length > 0 && fields.length <= MAX_FIELDS && !fields.some(([, value]) => isData(value));
}

/** Data as labelled values, for a reader who does not know JSON. */
function outline(value: unknown, show: (text: string) => Html): Content {
  if (typeof value === "string" && value !== "") return show(value);
  if (!isData(value) || childrenOf(value).length === 0) {
    return typeof value === "number" || typeof value === "boolean"
      ? String(value)
      : html`<span class="quiet">(empty)</span>`;
  }
  if (Array.isArray(value)) return html`<ol>${value.map((child) => html`<li>${outline(child, show)}</li>`)}</ol>`;
  return html`<dl>${childrenOf(value).map(([name, child]) => html`<dt>${name}</dt><dd>${outline(child, show)}</dd>`)}</dl>`;
}

export function outputView(output: unknown, show: (text: string) => Html): Content {
  if (isEmptyOutput(output)) return EMPTY_OUTPUT;
  return html`<div class="data">${hasFewFields(output) ? outline(output, show) : show(outputText(output))}</div>`;
}

/** The JSON types that a schema names for a field. An integer counts as a number. Empty if it names none. */
function typesAt(schema: Schema, path: Path): unknown[] {
  const types = partsAt(schema, path).flatMap((part) => {
    const ofChoices = choicesIn(part).map((value) => (value === null ? "null" : typeof value));
    return ofChoices.length > 0 ? ofChoices : (part.type ?? []);
  });
  return [...new Set(types.map((type) => (type === "integer" ? "number" : type)))];
}

/** A field keeps the type of its value. For null, the schema gives the type, or else what is typed does. */
function field([path, value]: [Path, unknown], schema: Record<string, unknown>): Html {
  const types = typesAt(schema, path);
  const [only, ...others] = types.filter((one) => one !== "null");
  const type = value !== null ? typeof value : others.length === 0 ? only : undefined;
  const place = html`data-path="${JSON.stringify(path)}" ${value === null && "data-was-null"}`;
  const control =
    type === "boolean"
      ? html`<input type="checkbox" ${place}>`
      : type === "number"
        ? html`<input type="number" step="any" ${value !== null && !types.includes("null") && "required"} ${place}>`
        : html`<textarea rows="1" dir="auto" ${type !== "string" && "data-json"} ${place}></textarea>`;
  return html`<label class="field"><span class="quiet">${path.map(nameOf).join(" › ")}</span> ${control}</label>`;
}

/** The page's script fills the controls. The text travels as JSON, which keeps every character as it is. */
export function outputEditor(output: unknown, schema: Record<string, unknown> = {}): Html {
  const whole = html`<textarea name="output" rows="12" dir="auto" aria-label="Your version of the output"></textarea>`;
  const controls = hasFewFields(output)
    ? html`${fieldsOf(output).map((one) => field(one, schema))}<details><summary>Edit as JSON, to add or remove entries</summary>${whole}</details>`
    : whole;
  return html`<div class="when-editing" id="editor" data-text="${JSON.stringify(outputText(output))}">${controls}
    <p><button type="button" data-do="discard">Discard my changes</button></p></div>`;
}
