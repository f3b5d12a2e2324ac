/** The schemas that the code reads with, by the names that the templates use. */
import { SETTINGS } from "../../../impl/briefing/config.js";
import type { Schema } from "../../../spec/schema.js";

type Schemas = Readonly<Record<string, object>>;

function settingsSchema(): object {
  const properties = Object.entries(SETTINGS).map(([key, [{ schema, wanted }, fallback, variable]]) => {
    // A null is skipped before the schema sees it.
    const nullable: Schema = schema.type ? { ...schema, type: [schema.type, "null" as const].flat() } : schema;
    return [key, { description: wanted + (variable ? `; $${variable}` : ""), ...nullable, default: fallback }];
  });
  return { type: "object", properties: Object.fromEntries(properties) };
}

/** Those that are not plain JSON Schema in `spec/<protocol>/schemas.ts`. */
export async function derivedSchemas(protocol: string): Promise<Schemas> {
  if (protocol === "briefing") return { SETTINGS: settingsSchema() };
  return protocol === "policy" ? (await import("./valibot.js")).SCHEMAS : {};
}
