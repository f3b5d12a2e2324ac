/** The options that say what a process loads, and in which environment. */
import { existsSync } from "node:fs";
import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import * as v from "valibot";
import { OPTIONS } from "../../suite/options.js";
import { badField, type Field } from "../../suite/schema.js";
import { isPath, resolveGiven } from "./resolve.js";

/** A test runner may have a `URL` class of its own. */
const url = v.custom<URL>((given) => typeof (given as Partial<URL> | null)?.href === "string");

const specifier = v.pipe(
  v.union(
    [v.string(), url],
    `must be a path, a URL or a package's name, such as new URL("./store.ts", import.meta.url)`,
  ),
  v.check((given) => given !== "" && (typeof given === "string" || given.protocol === "file:"), "must name a file"),
  v.transform((given) => (String(given).startsWith("file:") ? fileURLToPath(String(given)) : String(given))),
);

const table = <Value>(value: Field<Value>, example: string): Field<Record<string, Value>> => {
  const complaint = `must be an object, such as ${example}`;
  const noList = v.custom<Record<string, unknown>>((given) => !Array.isArray(given), complaint);
  return v.optional(v.pipe(noList, v.record(v.string(), value, complaint)), {});
};

export const loadingFields = {
  module: specifier,
  stubs: table(specifier, '{ "./notify.js": "./test/quiet.js" }'),
  env: table(v.optional(v.string("must be text, or undefined to remove the variable")), '{ NODE_ENV: "production" }'),
};

function fileOf(field: string, name: string): string {
  if (field !== "module" && isBuiltin(name)) return name;
  try {
    return resolveGiven(name);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const path = resolve(name);
    if (existsSync(path)) throw badField(OPTIONS, field, `names the folder ${path}, and must name a file`);
    if (code !== "ERR_MODULE_NOT_FOUND" || (!isPath(name) && message.includes("/node_modules/")))
      throw badField(OPTIONS, field, `cannot be resolved: ${message}`);
    const nor = isPath(name) ? "" : `, and ${name} is in no installed package`;
    throw badField(OPTIONS, field, `names ${path}, which does not exist${nor}`);
  }
}

interface Loading {
  readonly module: string;
  readonly stubs: Readonly<Record<string, string>>;
}

/** The same options, with the file that each names. */
export const filesOf = ({ module, stubs }: Loading): Loading => ({
  module: fileOf("module", module),
  stubs: Object.fromEntries(
    Object.entries(stubs).map(([name, stub]) => [name, fileOf(`stubs[${JSON.stringify(name)}]`, stub)]),
  ),
});
