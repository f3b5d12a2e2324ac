/**
 * Fills in a page's template. Its rules are prose, and all that the code can say comes from the code:
 *
 * - `{{KEY_LIMIT_BYTES}}` is a constant of the specification.
 * - `{{schema LEDGER}}` is a schema that a reader uses.
 * - `{{example published | \.ledger$}}` is the whole of a file in a folder of the vectors. For `*`, the last that has one.
 * - `{{names k | K}}` is a table of these ids' names, and `{{usage}}` lists the verbs and their options.
 * - `{{answer published | take}}` is what the first such case of that folder answers. A third part skips that many.
 */
import Ajv from "ajv";
import { blocks, code, table } from "../markdown.js";
import { ROOT } from "../vectors/folder.js";
import type { Vectors } from "../vectors/generate.js";

export interface Material {
  readonly constants: Readonly<Record<string, unknown>>;
  readonly folders: Vectors["folders"];
  readonly names: Vectors["names"];
  readonly usage: readonly string[];
}

const SLOT = /\{\{(\w+) ?([^{}]*)\}\}/g;
const WIDTH = 110;
const MIB = 1024 * 1024;

function required<T>(found: T | undefined, what: string): T {
  if (found === undefined) throw new Error(`a template names ${what}, and there is none`);
  return found;
}

const fenced = (language: string, text: string): string => `\`\`\`${language}\n${text.replace(/\n$/, "")}\n\`\`\``;

/** JSON in which whatever fits on a line stays on one. */
function laidOut(value: unknown, indent = "", lead = 0): string {
  const flat = JSON.stringify(value, null, 1).replace(/(?<=[[{])\n *|\n *(?=[\]}])|(\n *)/g, (_, gap) =>
    gap ? " " : "",
  );
  if (indent.length + lead + flat.length <= WIDTH || typeof value !== "object" || value === null) return flat;
  const deeper = `${indent}  `;
  const members = Object.entries(value).map(([key, part]) => {
    const label = Array.isArray(value) ? "" : `${JSON.stringify(key)}: `;
    return deeper + label + laidOut(part, deeper, label.length);
  });
  return `${flat.at(0)}\n${members.join(",\n")}\n${indent}${flat.at(-1)}`;
}

function constant(name: string, value: unknown): string {
  if (typeof value !== "number") return String(value);
  const isLarge = name.endsWith("_BYTES") && value >= 32 * 1024;
  if (isLarge) return value >= MIB ? `${value / MIB} MiB` : `${value / 1024} KiB`;
  return value.toLocaleString("en-US") + (name.endsWith("_BYTES") ? " bytes" : "");
}

function storedText(folders: Vectors["folders"], pattern: string): [path: string, text: string] {
  const found = folders
    .flatMap(({ files }) => Object.entries(files))
    .findLast(([path]) => new RegExp(pattern).test(path));
  const [path, entry] = required(found, `a file like ${pattern}`);
  if (typeof entry === "string") return [path, entry];
  if ("link" in entry) return [path, entry.link];
  return [path, required("deflated" in entry ? entry.deflated : undefined, `text in ${path}`).replace(/^.*?\0/, "")];
}

function fieldsIn(schema: unknown): string[] {
  if (typeof schema !== "object" || schema === null) return [];
  const { properties = {}, ...rest } = schema as { properties?: object };
  return [...Object.keys(properties), ...[...Object.values(properties), ...Object.values(rest)].flatMap(fieldsIn)];
}

/** The JSON value that a file is, or starts with on its first line. */
function valueIn(text: string): unknown {
  for (const part of [text, text.slice(text.indexOf("{"), text.indexOf("\n"))]) {
    try {
      return JSON.parse(part);
    } catch {
      continue;
    }
  }
  return text;
}

/** A section's example must fit its first schema, and its prose must explain every field of both. */
function requireSound(section: string, schemas: readonly object[], examples: readonly string[]): void {
  const [title] = section.split("\n");
  const values = examples.map(valueIn);
  if (schemas[0] && !values.every((value) => new Ajv().validate(schemas[0] as object, value)))
    throw new Error(`${title}: an example does not fit the schema`);
  if (schemas.length === 0 || section.includes("<!-- The manual explains the fields. -->")) return;
  const own = values.flatMap((value) => (typeof value === "object" && value ? Object.keys(value) : []));
  const missing = [...new Set([...schemas.flatMap(fieldsIn), ...own])].filter((one) => !section.includes(code(one)));
  if (missing.length > 0) throw new Error(`${title}: nothing explains ${missing.join(", ")}`);
}

function fillSection(section: string, { constants, folders, names, usage }: Material): string {
  const shown = { schemas: [] as object[], examples: [] as string[] };
  const folder = (name: string): Vectors["folders"][number] =>
    required(
      folders.find((one) => one.name === name),
      `the folder ${name}`,
    );
  const slots: Readonly<Record<string, (...args: string[]) => string>> = {
    schema(name) {
      const schema = required(constants[name], `the schema ${name}`) as object;
      shown.schemas.push(schema);
      return fenced("json", laidOut(schema));
    },
    example(name, pattern) {
      const [path, text] = storedText(name === "*" ? folders : [folder(name)], pattern);
      shown.examples.push(text);
      const aside = text.includes(ROOT) ? `, where ${code(ROOT)} stands for an absolute path` : "";
      return blocks(`An example, ${code(path)}${aside}:`, fenced("text", text));
    },
    answer(name, operation, skipped = "0") {
      const found = folder(name).cases.filter((one) => one.operation === operation)[Number(skipped)];
      return code(JSON.stringify(required(found, `${operation} in ${name}`).answer));
    },
    names(...ids) {
      const rows = ids.map((id) =>
        required(
          names.find((one) => one.id === id),
          `the id ${id}`,
        ),
      );
      const cells = rows.map((row) => Object.values(row).map((one) => (one === null ? "none" : code(String(one)))));
      return table(Object.keys(rows[0] ?? {}), cells);
    },
    usage: () => fenced("text", usage.join("\n")),
  };
  const filled = section.replace(
    SLOT,
    (_, name: string, args: string) =>
      slots[name]?.(...args.split(" | ")) ?? constant(name, required(constants[name], `the constant ${name}`)),
  );
  requireSound(section, shown.schemas, shown.examples);
  return filled;
}

export const fill = (template: string, material: Material): string =>
  template
    .split(/^(?=#+ )/m)
    .map((section) => fillSection(section, material))
    .join("");
