import type { FaultKind } from "../../fuzz/suite/scenario.js";
import type { Race } from "../../fuzz/suite/suite.js";
import { throughDrivers } from "../public-calls.js";
import { STAGING } from "./files.js";
import { FOLDERS, LENT } from "./visits.js";

/** Only `--exhaustive` searches it. */
const race = (start: string, actors: string[][], faults = 0, ...kinds: FaultKind[]): Race => ({
  start,
  actors,
  faults,
  kinds,
  quick: false,
});

/** The default check searches it too, to its end, whatever the seed. */
const quick = (...parts: Parameters<typeof race>): Race => ({ ...race(...parts), quick: true });

export const races: readonly Race[] = [
  // GATE-2: only a look after the takeover can tell that the old holder's publish came later.
  quick("lapsed", [["ann publish"], ["bob supersede", "read"]]),
  quick("a holder with no identity", [["anon publish"], ["bob supersede", "read"]]),
  quick("lapsed", [["ann release", "ann claim"], ["bob supersede"]]),
  quick("lapsed", [["ann heartbeat"], ["bob supersede"]], 1, "pause"),
  { ...quick("lapsed", [["bob supersede"], ["cy supersede"]]), preemptions: 1 },
  quick("lapsed", [["ann publish"], ["spoil"]]),
  quick("an unsigned delivery", [["ann publish"], ["read"]]),
  quick("nothing yet", [["ann claim"], ["bob claim"]]),
  quick("a whole folder", [["ann publishFolder"], ["spoil"]]),
  quick("a whole folder", [["ann publishFolder"]], 1, "kill", "error", "short-write", "power-cut"),
  quick("nothing yet", [["ann publish"]], 1, "kill", "error", "power-cut"),
  quick("lapsed", [["ann heartbeat", "ann heartbeat"]], 2, "kill", "short-write"),
  // A rival's clean-up may remove a folder that is still open.
  { ...quick("taken over", [["bob publish"], ["bob publish"]]), disk: "windows", preemptions: 1 },
  quick("taken over", [["bob release", "ann publish"]]),
  quick("taken over", [["bob release", "bob release"]], 1, "kill", "error", "power-cut"),
  quick("long stream", [["ann heartbeat"]], 1, "kill", "error", "short-write", "power-cut"),
  quick("no exchange", [["bob publish"]], 1, "kill", "error", "sticky-error", "power-cut"),
  quick("no exchange", [["bob publish"], ["read"]]),
  ...FOLDERS.map((name) => ({
    ...race("a user's repository", [[`visit ${LENT}`], [`swap ${name}`]]),
    quick: name === STAGING,
  })),
  ...throughDrivers("nothing yet", "ann claim async", "bob claim sync"),
  // What a dead writer left unsynced, and the next one builds on.
  quick("lapsed", [["ann publishUnconfirmed", "ann publish"]], 1, "power-cut"),
  race("lapsed", [["bob supersede", "bob publish"]], 2, "kill", "power-cut"),

  race("lapsed", [["ann publish"], ["bob supersede"], ["read"]], 1, "pause", "clock-jump", "power-cut"),
  race("lapsed", [["ann heartbeat"], ["bob supersede"], ["cy status"]]),
  race("lapsed", [["ann publish"], ["bob supersede", "read"]], 1, "pause"),
  race("lapsed", [["ann publish"], ["bob supersede"]], 1, "clock-jump"),
  race("lapsed", [["ann publish", "bob supersede"]], 1, "power-cut"),
  race("lapsed", [["ann publish"], ["read"]], 1, "kill", "error", "power-cut"),
  race("lapsed", [["ann publish"], ["spoil", "edit"]]),
  race("lapsed", [["ann publish"], ["neighbour"]]),
  race("lapsed", [["ann heartbeat"], ["bob supersede"]], 1, "kill", "error", "pause", "clock-jump", "power-cut"),
  race("lapsed", [["ann heartbeat", "ann heartbeat"]], 2, "kill", "error", "short-write", "power-cut"),
  race("lapsed", [["bob forceSupersede"]], 2, "kill", "error", "short-write", "power-cut"),
  race("taken over", [["ann publish"], ["bob release", "cy status"]]),
  race("taken over", [["bob publish"], ["cy forceRelease", "read"]]),
  race("nothing yet", [["ann claim"], ["bob claim"]], 1, "kill"),
  race("nothing yet", [["ann publish"], ["bob publish"]]),
  race("no exchange", [["bob publish"], ["read"]], 1, "kill", "error", "power-cut"),
  race("no exchange", [["bob publish"], ["cy forceSupersede", "read"]]),
  race("no exchange", [["bob publish"], ["neighbour"]]),
  race("no exchange", [["bob publish", "bob publish"]], 2, "kill", "power-cut"),
  race("killed between two renames", [["neighbour"], ["read"]], 1, "kill", "power-cut"),
  race("long stream", [["ann heartbeat"], ["cy status"]]),
];
