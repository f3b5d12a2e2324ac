/** The table of cases. A test fails if a public function or a command has none. */
import { scenes as briefing } from "./briefing.js";
import { scenes as files } from "./files.js";
import { scenes as gate } from "./gate.js";
import { scenes as hold } from "./hold.js";
import { scenes as mailbox } from "./mailbox.js";
import { scenes as policy } from "./policy.js";
import type { Scene } from "./scene.js";
import { scenes as sentinel } from "./sentinel.js";
import { scenes as vendor } from "./vendor.js";

export const SCENES: readonly Scene[] = [files, mailbox, sentinel, briefing, policy, gate, hold, vendor].flat();
