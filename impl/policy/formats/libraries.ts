/** The TOML and YAML parsers, loaded on first use so that a policy for JSON does not pay for them. */
import type * as Yaml from "yaml";
import * as untyped from "./parsers.cjs";

const { default: parsers } = untyped as unknown as { default: { toml(): unknown; yaml(): typeof Yaml } };
let yaml: typeof Yaml | undefined;

export const tomlLibrary = (): unknown => parsers.toml();

/** `yaml` requires two of Node's own modules, and an ES module bundle has no `require` unless one is lent to it. */
export function yamlLibrary(): typeof Yaml {
  const scope = globalThis as { require?: unknown };
  const lends = yaml === undefined && !("require" in scope);
  if (lends) scope.require = process.getBuiltinModule;
  try {
    return (yaml ??= parsers.yaml());
  } finally {
    if (lends) delete scope.require;
  }
}
