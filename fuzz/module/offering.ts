/** Narrows the pending calls of a process to those whose order is worth a search. */
import { hasEnded, SIGNAL, type Foresight, type Process } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";
import { changesDisk } from "../suite/faults.js";

/** The places of the calls that may be made next. */
export type Offer = (calls: readonly PendingCall[]) => readonly number[];

export const oldest: Offer = () => [0];

/** A timer comes after the calls. */
export const newest: Offer = (calls) => [
  Math.max(
    calls.findLastIndex(({ name }) => name !== "sleep"),
    0,
  ),
];

const onlyReads = (call: PendingCall): boolean => !changesDisk(call) && !["sleep", "begin"].includes(call.name);

/** Of the calls of one operation that only read, the oldest and the newest. A dozen files would have millions of orders. */
export const fewReads: Offer = (calls) =>
  [...calls.keys()].filter((place) => {
    const call = calls[place] as PendingCall;
    const isPeer = (other: PendingCall): boolean => other.part === call.part && onlyReads(other);
    return !onlyReads(call) || place === calls.findIndex(isPeer) || place === calls.findLastIndex(isPeer);
  });

export function offering(process: Process, offer: Offer): Process {
  const offered = (calls: readonly PendingCall[]): readonly PendingCall[] =>
    calls.length === 1 ? calls : offer(calls).map((place) => calls[place] as PendingCall);
  const placeOf = (calls: readonly PendingCall[], index: number): number =>
    index === SIGNAL || calls.length === 1 ? index : (offer(calls)[index] as number);
  const narrowed =
    (foresight: Foresight): Foresight =>
    (calls) => {
      const answer = foresight(offered(calls));
      return answer && { ...answer, index: placeOf(calls, answer.index) };
    };
  return {
    get next() {
      return hasEnded(process.next) ? process.next : offered(process.next);
    },
    get returned() {
      return process.returned;
    },
    get marks() {
      return process.marks;
    },
    get handles() {
      return process.handles;
    },
    answer(index, reply, now, foresee) {
      const place = placeOf(process.next as readonly PendingCall[], index);
      process.answer(place, reply, now, foresee && (() => narrowed(foresee())));
    },
  };
}
