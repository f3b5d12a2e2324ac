import { script as briefing } from "./briefing.js";
import { script as gate } from "./gate.js";
import { script as hold } from "./hold.js";
import { script as mailbox } from "./mailbox.js";
import { script as policy } from "./policy.js";
import type { Script } from "./script.js";
import { script as sentinel } from "./sentinel.js";

/** By protocol. Files has none: what it stores is the caller's own. */
export const SCRIPTS: Readonly<Record<string, Script>> = { mailbox, sentinel, briefing, policy, gate, hold };
