/** The invariants of code that has no specification of its own. Modules and exec report them under the same ids. */
import type { FaultKind } from "./scenario.js";

export type InvariantId = "serial-order" | "atomicity" | "durability" | "verify" | "progress";

/** What a violation does, worst first. */
export const HARMS = ["corrupt", "unusable", "lost", "wrong-answer", "verify"] as const;
export type Harm = (typeof HARMS)[number];

export const isMilder = (harm: Harm | undefined, than: Harm | undefined): boolean =>
  harm !== undefined && than !== undefined && HARMS.indexOf(harm) > HARMS.indexOf(than);

export type Invariants = Readonly<Record<string, { readonly sentence: string }>>;

export const VERIFY = "verify" satisfies InvariantId;
export const PROGRESS = "progress" satisfies InvariantId;

export interface Promised {
  /** What the user's own `verify` promises, if there is one. Otherwise the serial oracle judges. */
  readonly verify: string | undefined;
  /** What counts as getting stuck differs between simulated processes and real ones. */
  readonly progress: string;
  /** Those that are injected. */
  readonly faults: readonly FaultKind[];
  readonly durable: boolean;
}

export const canCrash = (faults: readonly FaultKind[]): boolean =>
  faults.some((kind) => kind === "kill" || kind === "signal" || kind === "power-cut");

/** Only those that a check may put to the test. Its report keeps those that it did. */
export function invariantsOf({ verify, progress, faults, durable }: Promised): Invariants {
  const serial = {
    "serial-order": "Actors that run at once give the results, and leave the state, of some run of one at a time.",
    ...(faults.length > 0 && {
      atomicity: "An actor that is killed, cut off or meets an error takes effect wholly or not at all.",
    }),
    ...(durable && faults.includes("power-cut") && { durability: "What an actor has finished survives a power cut." }),
  };
  const sentences: Partial<Record<InvariantId, string>> = { ...(verify === undefined ? serial : { verify }), progress };
  return Object.fromEntries(Object.entries(sentences).map(([id, sentence]) => [id, { sentence }]));
}
