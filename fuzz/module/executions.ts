/**
 * A tree of all that one process has been seen to do, by the answers that it got: stateless model checking, with the
 * replays remembered. The engine walks the tree. Where a branch is missing, the process is run again from its start.
 *
 * Such a run goes on past the missing step on foreseen or guessed answers, as a processor does at a branch. A wrong one
 * only grows a branch that the engine never walks, and a right one saves a replay.
 */
import { Failure } from "../../spec/syscalls.js";
import { toContent } from "../disk/disk.js";
import { Digest } from "../disk/tree-key.js";
import { SIGNAL, type Answer, type Ending, type Foresight, type Process } from "../engine/front-end.js";
import type { Mark, PendingCall } from "../suite/events.js";
import { Guest, type Answers, type Identity, type Note } from "./guest.js";
import { Guesses, signatureOf } from "./guesses.js";
import { withMethodsRerouted } from "./node/host.js";

/** A long process may go on for as many again as it has made, which keeps its replays from growing as the square. */
const LEAST_AHEAD = { guesses: 100, steps: 2000, sleeps: 8 };
/** A node takes some hundred bytes. Past this many, the tree starts again. */
const NODE_LIMIT = 300_000;
/** A longer reply goes by its hash. */
const KEY_LIMIT = 400;

const UNREPEATABLE =
  "the code made other calls when it was run again with the same answers. Its functions must keep nothing in the " +
  "test's own variables, and must not read what changes outside the folder";

type Origin = Pick<PendingCall, "source" | "stack">;

class Node {
  readonly parent: Node | undefined;
  /** What led here. A root has only the time of it. */
  readonly answer: Answer;
  /** When the process began that first came here. */
  readonly began: number;
  next: readonly PendingCall[] | Ending = [];
  returned: Ending | undefined;
  marks: readonly Mark[] | undefined;
  handles: readonly string[] | undefined;
  /** Where each call of `next` comes from, once somebody has asked. */
  sources: readonly Origin[] | undefined;
  /** Those that were taken between its answer and `next`. */
  notes: Note[] | undefined;
  /** The child that the engine went to last. */
  latest: Node | undefined;
  #children: Map<string, Node> | undefined;

  constructor(parent: Node | undefined, answer: Answer, began: number) {
    this.parent = parent;
    this.answer = answer;
    this.began = began;
  }

  /** Most steps never look at the clock, and such a child does for processes of all times. */
  child(answer: Answer, began: number): Node | undefined {
    const key = keyOf(answer);
    return this.#children?.get(key) ?? this.#children?.get(`${began} ${answer.now} ${key}`);
  }

  adopt(child: Node, isTimed: boolean): void {
    const key = keyOf(child.answer);
    (this.#children ??= new Map()).set(isTimed ? `${child.began} ${child.answer.now} ${key}` : key, child);
  }
}

function keyOf({ index, reply }: Answer): string {
  if (reply instanceof Failure) return `:${index} ${reply.errno}`;
  const text = reply instanceof Uint8Array ? `b${toContent(reply)}` : (JSON.stringify(reply) ?? "");
  return `:${index} ${text.length > KEY_LIMIT ? Digest.of(text).toString() : text}`;
}

function isSameCall(one: PendingCall, other: PendingCall | undefined): boolean {
  if (other === undefined || signatureOf(one) !== signatureOf(other)) return false;
  if ("to" in one && "to" in other) return one.to === other.to;
  return !("bytes" in one && "bytes" in other) || Buffer.compare(one.bytes, other.bytes) === 0;
}

/** From `target` up to its root. */
function pathTo(target: Node): Node[] {
  const path: Node[] = [];
  for (let node = target; node.parent; node = node.parent) path.push(node);
  return path;
}

/** A pending call whose line is found only if a report shows it, since that costs more than the call itself. */
class Located {
  readonly #find: () => Origin | undefined;

  constructor(find: () => Origin | undefined) {
    this.#find = find;
  }

  get source(): string | undefined {
    return this.#find()?.source;
  }

  get stack(): Origin["stack"] {
    return this.#find()?.stack;
  }
}

/** Notes the lines of the calls on the way to `last`. */
function tracing(last: Node): Answers {
  const path = pathTo(last);
  return {
    tracing: true,
    next(calls) {
      const node = path.pop();
      if (node) node.sources = calls.map(({ source, stack }) => ({ source, stack }));
      return path.at(-1)?.answer;
    },
  };
}

/** Gives a guest the answers that lead to `target`, then goes on ahead, and records all that is new. */
class Explorer implements Answers {
  readonly tracing = false;
  nodes = 1;
  /** Those that it has repeated too. */
  calls = 0;
  readonly #path: Node[];
  readonly #target: Node;
  readonly #trace: (node: Node) => void;
  readonly #guesses: Guesses;
  readonly #foresight: Foresight | undefined;
  readonly #left: { steps: number; sleeps: number };
  #at: Node;
  #diverged = false;
  #notes = 0;

  constructor(target: Node, guesses: Guesses, foresight: Foresight | undefined, trace: (node: Node) => void) {
    this.#path = pathTo(target);
    this.#left = {
      steps: Math.max(foresight ? LEAST_AHEAD.steps : LEAST_AHEAD.guesses, this.#path.length),
      sleeps: foresight ? LEAST_AHEAD.sleeps : Infinity,
    };
    this.#at = this.#path.pop() as Node;
    this.#target = target;
    this.#trace = trace;
    this.#guesses = guesses;
    this.#foresight = foresight;
  }

  note(): Note {
    return ((this.#at.notes ??= [])[this.#notes++] ??= {});
  }

  next(calls: readonly PendingCall[], guest: Guest): Answer | undefined {
    this.calls++;
    this.#notes = 0;
    const known = this.#path.pop();
    if (known) return this.#replay(calls, known, guest);
    const [node, trace, foresight] = [this.#at, this.#trace, this.#foresight];
    const sourceOf = (index: number): Origin | undefined => (node.sources ?? (trace(node), node.sources))?.[index];
    this.#record(
      calls.map((call, index) => Object.assign(new Located(() => sourceOf(index)), call)),
      guest,
    );
    if (this.#left.steps-- <= 0 || this.#left.sleeps <= 0) return undefined;
    const answer = foresight
      ? guest.aside(() => foresight(calls))
      : this.#guesses.guess(calls[0] as PendingCall, node.answer.now);
    if (answer === undefined) return undefined;
    if (calls[answer.index]?.name === "sleep") this.#left.sleeps--;
    this.#at = new Node(node, answer, node.began);
    this.nodes++;
    return answer;
  }

  /** `ending` is undefined if the guest was stopped for want of an answer. */
  close(ending: Ending | undefined, guest: Guest): void {
    if (this.#diverged || this.#path.length > 0) this.#target.next = { inconclusive: UNREPEATABLE };
    else if (ending) this.#record(ending, guest);
  }

  #record(next: Node["next"], guest: Guest): void {
    const node = this.#at;
    node.next = next;
    node.marks = guest.marks;
    if (Array.isArray(next)) [node.returned, node.handles] = [guest.returned, guest.signals.handled()];
    node.parent?.adopt(node, guest.clock.mattered());
  }

  #replay(calls: readonly PendingCall[], node: Node, guest: Guest): Answer | undefined {
    const recorded = this.#at.next as readonly PendingCall[];
    this.#diverged = calls.length !== recorded.length || !calls.every((call, at) => isSameCall(call, recorded[at]));
    if (this.#diverged) return undefined;
    const { answer } = node;
    const call = answer.index === SIGNAL ? undefined : calls[answer.index];
    if (call && !this.#foresight) this.#guesses.note(call, answer.reply);
    if (call?.name === "sleep") this.#left.sleeps++;
    guest.clock.mattered();
    this.#at = node;
    return answer;
  }
}

const newTop = (): Node => new Node(undefined, { index: 0, reply: undefined, now: 0 }, 0);

/** Counts work, which unlike time is the same on every machine. */
export interface Meter {
  units: number;
}

export class Executions {
  readonly #meter: Meter;
  readonly #identity: Identity;
  readonly #main: (guest: Guest) => void;
  readonly #replies = new Map<string, unknown>();
  /** Its children are the roots. */
  #top = newTop();
  #nodes = 0;

  constructor(identity: Identity, main: (guest: Guest) => void, meter: Meter = { units: 0 }) {
    this.#meter = meter;
    this.#identity = identity;
    this.#main = main;
  }

  /** How many nodes it holds. */
  get size(): number {
    return this.#nodes;
  }

  /** A new process, which starts at the time `began`. */
  launch(began: number, foreseeFirst?: () => Foresight): Process {
    if (this.#nodes > NODE_LIMIT) [this.#top, this.#nodes] = [newTop(), 0];
    let node = this.#top;
    const answer: Process["answer"] = (index, reply, now, foresee) => {
      const given = { index, reply, now };
      node = node.latest = node.child(given, began) ?? this.#explore(new Node(node, given, began), foresee?.());
    };
    answer(0, undefined, began, foreseeFirst);
    return {
      get next() {
        return node.next;
      },
      get returned() {
        return node.returned && "result" in node.returned ? node.returned : undefined;
      },
      get marks() {
        return node.marks;
      },
      get handles() {
        return node.handles;
      },
      answer,
    };
  }

  #explore(node: Node, foresight: Foresight | undefined): Node {
    const explorer = new Explorer(node, new Guesses(this.#replies), foresight, (target) => this.#trace(target));
    const guest = new Guest(this.#identity, node.began, explorer);
    explorer.close(this.#run(guest), guest);
    this.#nodes += explorer.nodes;
    this.#meter.units += explorer.calls;
    return node;
  }

  /** It goes on from `target`, since a report will ask for those lines next. */
  #trace(target: Node): void {
    let last = target;
    while (last.latest) last = last.latest;
    this.#run(new Guest(this.#identity, last.began, tracing(last)));
  }

  #run(guest: Guest): Ending | undefined {
    const run = (): Ending | undefined => guest.run(() => this.#main(guest));
    // The check of a module has rerouted them, and much else, for its whole length.
    return this.#identity.inSuite ? withMethodsRerouted(run) : run();
  }
}
