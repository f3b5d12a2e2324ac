/** The schemas that the code reads with, by the names that the templates use. */
import * as gate from "../../../spec/gate/schemas.js";
import * as hold from "../../../spec/hold/schemas.js";
import * as sentinel from "../../../spec/sentinel/schemas.js";

export const SCHEMAS: Readonly<Record<string, Readonly<Record<string, object>>>> = { sentinel, gate, hold };
