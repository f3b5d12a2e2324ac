import type { FaultKind } from "../../fuzz/suite/scenario.js";
import type { Race } from "../../fuzz/suite/suite.js";

const race = (start: string, actors: string[][], faults = 0, ...kinds: FaultKind[]): Race => ({
  start,
  actors,
  faults,
  kinds,
});

export const races: readonly Race[] = [
  race("lapsed", [["ann publish"], ["bob supersede"], ["read"]], 1, "pause", "clockJump", "powerCut"),
  race("lapsed", [["ann heartbeat"], ["bob supersede"], ["cy status"]]),
  race("lapsed", [["ann publish"], ["bob supersede", "read"]], 1, "pause"),
  race("lapsed", [["ann publish"], ["bob supersede"]], 1, "clockJump"),
  race("lapsed", [["ann publish", "bob supersede"]], 1, "powerCut"),
  race("lapsed", [["ann publish"], ["read"]], 1, "kill", "error", "powerCut"),
  race("lapsed", [["ann publish"], ["spoil", "edit"]]),
  race("lapsed", [["ann heartbeat"], ["bob supersede"]], 1, "kill", "error", "pause", "clockJump", "powerCut"),
  race("lapsed", [["ann release", "ann claim"], ["bob supersede"]]),
  race("lapsed", [["ann heartbeat", "ann heartbeat"]], 2, "kill", "error", "shortWrite", "powerCut"),
  // What a dead writer left unsynced, and the next one builds on.
  race("lapsed", [["ann publishUnconfirmed", "ann publish"]], 1, "powerCut"),
  race("lapsed", [["bob supersede", "bob publish"]], 2, "kill", "powerCut"),
  race("taken over", [["ann publish"], ["bob release", "cy status"]]),
  race("taken over", [["bob publish"], ["cy forceRelease", "read"]]),
  race("nothing yet", [["ann claim"], ["bob claim"]], 1, "kill"),
  race("nothing yet", [["ann publish"], ["bob publish"]]),
  race("nothing yet", [["ann publish"]], 1, "kill", "error", "powerCut"),
  race("a whole folder", [["ann publishFolder"], ["spoil"]]),
  race("no exchange", [["ann publish"], ["read"]], 1, "kill", "error", "powerCut"),
  race("no exchange", [["ann publish"], ["neighbour"]]),
  race("no exchange", [["ann publish", "ann publish"]], 2, "kill", "powerCut"),
  race("killed between two renames", [["neighbour"], ["read"]], 1, "kill", "powerCut"),
  race("long stream", [["ann heartbeat"], ["cy status"]]),
];
