/** Policy reads with valibot, so its schemas are converted. */
import { toJsonSchema, type JsonSchema } from "@valibot/to-json-schema";
import type { GenericSchema } from "valibot";
import { jsonSchema, pathSchema, policySchema } from "../../../impl/policy/schema.js";
import { ledgerSchema } from "../../../impl/policy/store/ledger.js";
import { manifestSchema } from "../../../impl/policy/store/manifest.js";

/** What each function that stands in for a schema accepts, by its name. A new one fails the conversion. */
const CUSTOM: Readonly<Record<string, JsonSchema>> = {
  isObject: { type: "object" },
  isSelector: { type: "object", minProperties: 1, additionalProperties: { type: ["string", "number", "boolean"] } },
};

/** JSON Schema has no flag for letter case, so each letter outside a class or an escape gets both. */
const inEitherCase = (source: string): string =>
  source.replace(/\\.|\[[^\]]*\]|([a-z])/g, (found, letter?: string) =>
    letter ? `[${letter.toUpperCase()}${letter}]` : found,
  );

function converted(schema: GenericSchema, definitions: Record<string, GenericSchema> = {}): object {
  const { $schema: _, ...rest } = toJsonSchema(schema, {
    definitions,
    overrideSchema({ valibotSchema }) {
      if (valibotSchema === jsonSchema) return {};
      return "check" in valibotSchema ? CUSTOM[(valibotSchema.check as () => boolean).name] : undefined;
    },
    overrideAction({ valibotAction, jsonSchema: made }) {
      const { requirement } = valibotAction as { requirement?: unknown };
      const ignoresCase = requirement instanceof RegExp && requirement.flags === "i";
      return ignoresCase ? { ...made, pattern: inEitherCase(requirement.source) } : undefined;
    },
  });
  return rest;
}

export const SCHEMAS = {
  POLICY: converted(policySchema, { path: pathSchema }),
  LEDGER: converted(ledgerSchema, { path: pathSchema }),
  MANIFEST: converted(manifestSchema),
};
