/** The schemas that the code reads with, by the names that the templates use. */
import * as sentinel from "../../../spec/sentinel/schemas.js";

export const SCHEMAS: Readonly<Record<string, Readonly<Record<string, object>>>> = { sentinel };
