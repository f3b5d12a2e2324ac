/** What the model of files leaves out. */
import type { Examples } from "../../examples/examples.js";
import { programsIn } from "../../examples/programs.js";
import { access } from "./access.js";
import { host } from "./host.js";
import { owners } from "./owners.js";
import type * as Programs from "./programs/index.js";
import { recovery } from "./recovery.js";
import { shared } from "./shared.js";
import { updating } from "./updating.js";
import { writing } from "./writing.js";

const FILES = import.meta.resolve("../../../impl/files/index.js");
const DRIVER = import.meta.resolve("../../../impl/runtime/async-driver.js");
const SYNC_DRIVER = import.meta.resolve("../../../impl/runtime/sync-driver.js");
const ENTRY = import.meta.resolve("../../../impl/runtime/entry.js");

const program = programsIn<keyof typeof Programs>(import.meta.resolve("./programs/index.js"));

const programs: Examples = {
  "wrong arguments": program("FILES-8", FILES, "wrongArguments"),
  "each option of each function": program("FILES-9", FILES, "eachOption"),
  "encodings and layouts": program("FILES-8", FILES, "values"),
  streams: program("FILES-1", FILES, "streams"),
  "the thread pool": program("FILES-7", FILES, "threadPool"),
  "shared syncs of a folder": program("FILES-2", FILES, "sharedFolderSyncs"),
  "a burst of calls": program("FILES-7", FILES, "burst"),
  "calls in order": program("FILES-3", FILES, "inOrder"),
  "who shares a commit": program("FILES-3", FILES, "groups"),
  deadlines: program("FILES-7", FILES, "deadlines"),
  "a Sync call after others": program("FILES-3", FILES, "syncAfterAsync"),
  "locks inside locks": program("FILES-4", FILES, "sections"),
  "calls inside callbacks that have every slot": program("FILES-7", FILES, "borrowedSlots"),
  "two names of a file, and locks that fail": program("FILES-4", FILES, "otherNames"),
  "a process without the addon": program("FILES-4", FILES, "withoutAddon", { HOLDFAST_ADDON: "0" }),
  handles: program("FILES-4", FILES, "handles"),
  aborts: program("FILES-3", FILES, "aborts"),
  "sleeps and programs": program("FILES-7", DRIVER, "sleeps"),
  "the blocking driver": program("FILES-7", SYNC_DRIVER, "blocking"),
  "a Sync call during a wait": program("FILES-3", ENTRY, "hurrying"),
  followers: program("FILES-3", ENTRY, "followers"),
};

export const examples: Examples = {
  ...writing,
  ...updating,
  ...recovery,
  ...access,
  ...owners,
  ...shared,
  ...host,
  ...programs,
};
