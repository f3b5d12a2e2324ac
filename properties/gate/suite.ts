import type { View } from "../../fuzz/disk/disk.js";
import { overlap } from "../../fuzz/suite/events.js";
import { defineSuite, type Breach, type Mismatch } from "../../fuzz/suite/suite.js";
import { laws } from "../../model/gate/laws.js";
import { gate } from "../../spec/gate.js";
import { BUNDLE, DEFAULT_TTL_SECONDS } from "../../spec/gate/terms.js";
import { cutAfter, made, raced, someEntry, spoiled } from "../stories.js";
import { ANON, LOOKALIKE_NAMES } from "./actors.js";
import { model, UNSOUND, type Operation, type Result, type State } from "./devices.js";
import { actorOf, did, is } from "./entries.js";
import {
  ASIDE,
  DELIVERY,
  deliveryByNames,
  deliveryOn,
  FOREIGN_FIELD,
  LINK,
  MIXED,
  NEIGHBOUR,
  NEIGHBOUR_DELIVERY,
  NEIGHBOUR_RECORD,
  NEIGHBOUR_TEXT,
  RECORD,
  secondRecord,
  STREAM,
  SUBJECT,
} from "./files.js";
import { bind, operations } from "./operations.js";
import { perform } from "./perform.js";
import { probes } from "./probes.js";
import { CLOSING, starts, withoutExchange } from "./starts.js";
import { variants } from "./variants.js";
import { harmBehindLinks } from "./visits.js";

const isUnsound = (delivery: string | null | undefined): boolean => delivery?.startsWith(UNSOUND) === true;

function blame({ operation, result, expected, history, states }: Mismatch<State, Operation, Result>): string {
  if (result.delivery === MIXED) return "GATE-4";
  if (isUnsound(result.delivery) || result.refused === "shape") return "GATE-5";
  if (operation.op === "neighbour" || operation.op === "twin") return "GATE-6";
  if (operation.op === "linked") return "GATE-17";
  if (operation.op === "copyAccess") return "GATE-19";
  if (operation.op === "read") return result.delivery === null ? "GATE-12" : "GATE-2";
  const actor = actorOf(operation);
  if (actor === ANON) return "GATE-13";
  const isBesideLookalike = states.every(
    ({ hold }) => hold.holder !== actor && LOOKALIKE_NAMES.includes(hold.holder ?? ""),
  );
  if (result.ok && LOOKALIKE_NAMES.includes(actor) && (isBesideLookalike || result.actor !== actor)) return "GATE-14";
  const fenced = states.every(({ hold }) => hold.holder === null && hold.superseded.includes(actor));
  if (operation.op === "publish") {
    if (result.ok && expected.some(({ ok }) => ok)) return "GATE-11";
    return fenced ? "GATE-3" : "GATE-2";
  }
  if (["status", "verify", "takeover"].includes(operation.op)) return fenced && result.ok ? "GATE-3" : "GATE-8";
  const superseding = history.some((entry) => is("supersede")(entry) && entry.result?.ok !== false);
  return operation.op === "supersede" || (operation.op === "heartbeat" && superseding) ? "GATE-7" : "GATE-1";
}

function watch(view: View): Breach | null {
  const delivery = deliveryByNames(view, DELIVERY) ?? deliveryByNames(view, ASIDE);
  if (delivery === MIXED) return { invariant: "GATE-4", detail: "the delivery is not the whole of one set" };
  return isUnsound(delivery) ? { invariant: "GATE-5", detail: "an unsound bundle is delivered" } : null;
}

function harmToNeighbour(view: View): string | null {
  const folders = [...view.snapshot()].flatMap(([path, { kind }]) =>
    kind === "folder" && /^delivery\/[^/]+$/.test(path) ? path : [],
  );
  const stray = folders.find((folder) => folder !== DELIVERY && folder !== NEIGHBOUR_DELIVERY);
  if (stray !== undefined) return `${stray} is among the deliveries`;
  if (view.text(`${NEIGHBOUR}/${BUNDLE}`) === null) return null;
  if (view.text(`${NEIGHBOUR_DELIVERY}/${BUNDLE}`) !== NEIGHBOUR_TEXT) return "another subject's delivery has changed";
  const kept = [RECORD, secondRecord(NEIGHBOUR)].some((path) => view.text(path) === NEIGHBOUR_RECORD);
  return kept ? null : "another subject's record has changed";
}

/** For a whole folder: whether its links and the modes of its subfolders came through. */
function flawInCopy(view: View): Breach | null {
  const files = view.snapshot();
  const differs = (name: string): boolean => {
    const [copy, source] = [DELIVERY, SUBJECT].map((folder) => files.get(`${folder}/${name}`));
    const described = (entry: typeof copy): unknown => entry && ("text" in entry ? entry.text : entry.mode);
    return described(copy) !== described(source);
  };
  if (!files.has(`${DELIVERY}/site`)) return null;
  if (differs(LINK)) return { invariant: "GATE-11", detail: "a link was not copied" };
  return differs("site") ? { invariant: "GATE-15", detail: "a subfolder has lost its mode" } : null;
}

/** Each start with a neighbour's event has a record with the foreign field. A record that is torn has another fault. */
function hasLostField(view: View): boolean {
  const texts = [RECORD, secondRecord(SUBJECT)].map((path) => view.text(path) ?? "");
  const hasLost = (text: string): boolean => text.trimEnd().endsWith("}") && !text.includes(FOREIGN_FIELD);
  return view.text(STREAM)?.includes(NEIGHBOUR) === true && texts.some(hasLost);
}

function atEnd(view: View, { delivery }: State): Breach | null {
  const behindLinks = harmBehindLinks(view);
  if (behindLinks) return behindLinks;
  const detail = harmToNeighbour(view);
  if (detail !== null) return { invariant: "GATE-6", detail };
  if (hasLostField(view)) return { invariant: "GATE-16", detail: `the record has lost ${FOREIGN_FIELD}` };
  const found = deliveryOn(view);
  if (found === delivery) return flawInCopy(view);
  return { invariant: found ? "GATE-2" : "GATE-12", detail: `${found} is delivered, and should be ${delivery}` };
}

const suite = defineSuite<State, Operation, Result>({
  spec: gate,
  model,
  starts,
  operations,
  bind,
  perform: (operation, root) => perform(operation, root),
  closing: CLOSING,
  blame,
  isForeign: ({ op }) => op === "edit" || op === "swap",
  progress: "GATE-10",
  exclusion: "GATE-1",
  durability: "GATE-9",
  watch,
  atEnd,
  laws,
  witnesses: {
    "GATE-1": { situation: "two claims overlapped", reached: (story) => raced(story, is("claim"), is("claim")) },
    "GATE-2": {
      situation: "a publish was refused after it had staged its set",
      reached: ({ history }) =>
        history.some((entry) => entry.result?.refused === "hold" && made(entry, ({ name }) => name === "write")),
    },
    "GATE-3": {
      situation: "a publish was refused after the successor had released",
      reached: ({ history }) =>
        history.some(
          (entry) =>
            did("release")(entry) &&
            history.some(({ begin, result }) => begin > entry.end && result?.refused === "hold"),
        ),
    },
    "GATE-4": {
      situation: "a reader had to start again, because the delivery was exchanged under it",
      reached: ({ history }) =>
        history.some(
          (entry) =>
            is("read")(entry) &&
            entry.calls.filter(
              ({ call, reply }) => call.name === "open" && call.how === "folder" && typeof reply === "number",
            ).length > 1,
        ),
    },
    "GATE-5": {
      situation: "the bundle was replaced during a publish",
      reached: (story) => raced(story, did("publish"), did("edit")),
    },
    "GATE-6": {
      situation: "a publish was killed while it staged",
      reached: ({ history }) =>
        history.some(
          (entry) => is("publish")(entry) && entry.ending === "killed" && made(entry, ({ name }) => name === "write"),
        ),
    },
    "GATE-7": {
      situation: "a heartbeat during the grace made a successor back off",
      reached: ({ history }) =>
        history.some(
          (entry) =>
            entry.result?.ok === false &&
            made(entry, ({ name }) => name === "sleep") &&
            history.some((other) => did("heartbeat")(other) && overlap(entry, other)),
        ),
    },
    "GATE-8": {
      situation: "the write of an event was cut short",
      reached: ({ history }) => history.some((entry) => is("heartbeat")(entry) && spoiled(entry, "write")),
    },
    "GATE-9": {
      situation: "the power was cut after a publish was acknowledged",
      reached: (story) => cutAfter(story, did("publish")),
    },
    "GATE-10": {
      situation: "a publish removed what a dead one had left",
      reached: ({ history }) =>
        history.some(
          (entry) => did("publish")(entry) && entry.calls.filter(({ call }) => call.name === "rmdir").length > 1,
        ),
    },
    "GATE-11": someEntry("a publish left files out", ({ result }) => result?.leftOut === true),
    "GATE-12": someEntry(
      "a publish was killed between its two renames",
      (entry) =>
        entry.ending === "killed" &&
        made(entry, (call) => call.name === "rename" && call.path.endsWith(DELIVERY)) &&
        !made(entry, (call) => call.name === "rename" && call.to.endsWith(DELIVERY)),
    ),
    "GATE-13": someEntry(
      "a caller with no identity was refused",
      ({ operation, result }) => actorOf(operation) === ANON && result?.refused === "hold",
    ),
    "GATE-14": someEntry(
      "an actor whose id is like the holder's was refused",
      ({ operation, result }) => LOOKALIKE_NAMES.includes(actorOf(operation)) && result?.refused === "not-holder",
    ),
    "GATE-15": someEntry(
      "a folder with a subfolder was published",
      (entry) => did("publish")(entry) && "whole" in entry.operation,
    ),
    "GATE-16": {
      situation: "a subject was claimed after a release",
      reached: ({ history }) =>
        history.some(
          (entry) => did("release")(entry) && history.some((next) => did("claim")(next) && next.begin > entry.end),
        ),
    },
    "GATE-17": someEntry("a publish met a link in the place of delivery/", is("linked")),
    "GATE-18": {
      situation: "a link was swapped in while root was at work",
      reached: (story) => raced(story, is("visit"), is("swap")),
    },
    "GATE-19": someEntry("a folder with ACLs was published", is("copyAccess")),
  },
  variants,
  probes,
  sweep: { look: "read" },
  platforms: { "no-addon": { adapt: withoutExchange }, windows: { adapt: withoutExchange } },
  // To the end of a lease, to its middle, and back by more than a stamp may be ahead.
  clockJumpsMs: [DEFAULT_TTL_SECONDS * 1000, DEFAULT_TTL_SECONDS * 500, -600_000],
  actorLimit: 3,
  runs: 150,
});

export default suite;
