/**
 * A tree of all that one process has been seen to do, by the answers that it got: stateless model checking, with the
 * replays remembered. The engine walks the tree. Where a branch is missing, the process is run again from its start.
 *
 * Such a run goes on past the missing step on guessed answers, as a processor does at a branch. A wrong guess only
 * grows a branch that the engine never walks, and a right one saves a replay.
 */
import { Failure } from "../../spec/syscalls.js";
import { toContent } from "../disk/disk.js";
import type { Ending, Process } from "../engine/front-end.js";
import type { PendingCall } from "../suite/events.js";
import { Guest, type Answer, type Answers, type Identity } from "./guest.js";
import { withMethodsRerouted } from "./node/host.js";

/** A long process may guess as many steps again as it has made, which keeps its replays from growing as the square. */
const LEAST_GUESSES = 100;
/** A node takes some hundred bytes. Past this many, the tree starts again. */
const NODE_LIMIT = 300_000;
/** Calls that nearly always succeed, and then say nothing. */
const SILENT = new Set(["close", "fsync", "ftruncate", "fchmod", "fchown", "futimes", "sleep"]);

const UNREPEATABLE =
  "the code made other calls when it was run again with the same answers. Its functions must keep nothing in the " +
  "test's own variables, and must not read what changes outside the folder";

interface Node {
  readonly parent: Node | undefined;
  readonly answer: Answer | undefined;
  next: readonly PendingCall[] | Ending;
  returned: Ending | undefined;
  /** The line of each call of `next`, once somebody has asked. */
  sources: readonly (string | undefined)[] | undefined;
  /** The child that the engine went to last. */
  latest: Node | undefined;
  children: Map<string, Node> | undefined;
}

const nodeBelow = (parent: Node | undefined, answer: Answer | undefined): Node => ({
  parent,
  answer,
  next: [],
  returned: undefined,
  sources: undefined,
  latest: undefined,
  children: undefined,
});

function keyOf({ index, reply, now }: Answer): string {
  if (reply instanceof Failure) return `${index} ${now} ${reply.errno}`;
  return `${index} ${now} ${reply instanceof Uint8Array ? `b${toContent(reply)}` : JSON.stringify(reply)}`;
}

function signatureOf(call: PendingCall): string {
  const subject = "path" in call ? call.path : "fd" in call ? call.fd : "";
  return `${call.name} ${subject} ${call.name === "read" ? `${call.length} ${call.position}` : ""}`;
}

function isSameCall(one: PendingCall, other: PendingCall | undefined): boolean {
  if (other === undefined || signatureOf(one) !== signatureOf(other)) return false;
  if ("to" in one && "to" in other) return one.to === other.to;
  return !("bytes" in one && "bytes" in other) || Buffer.compare(one.bytes, other.bytes) === 0;
}

function pathTo(target: Node): Node[] {
  const path: Node[] = [];
  for (let node: Node | undefined = target; node; node = node.parent) path.push(node);
  return path;
}

/** A pending call whose line is found only if a report shows it, since that costs more than the call itself. */
class Located {
  readonly #find: () => string | undefined;

  constructor(find: () => string | undefined) {
    this.#find = find;
  }

  get source(): string | undefined {
    return this.#find();
  }
}

/** Notes the lines of the calls on the way to `target`, and on from there, since a report will ask for those next. */
function tracing(target: Node): Answers {
  let last = target;
  while (last.latest) last = last.latest;
  const path = pathTo(last);
  return {
    tracing: true,
    next(calls) {
      const node = path.pop();
      if (node) node.sources = calls.map(({ source }) => source);
      return path.at(-1)?.answer;
    },
  };
}

/** Gives a guest the answers that lead to `target`, then guesses, and records all that is new. */
class Explorer implements Answers {
  readonly tracing = false;
  nodes = 0;
  #now: number;
  readonly #path: Node[];
  readonly #trace: (node: Node) => void;
  #at: Node;
  #guesses: number;
  #diverged = false;
  readonly #target: Node;
  readonly #replies: Map<string, unknown>;
  /** The latest reply to each call in this execution. */
  readonly #latest = new Map<string, unknown>();
  readonly #occurrences = new Map<string, number>();

  constructor(target: Node, replies: Map<string, unknown>, began: number, trace: (node: Node) => void) {
    this.#now = began;
    this.#trace = trace;
    this.#path = pathTo(target);
    this.#guesses = Math.max(LEAST_GUESSES, this.#path.length);
    this.#at = this.#path.pop() as Node;
    this.#target = target;
    this.#replies = replies;
  }

  next(calls: readonly PendingCall[], returned: Ending | undefined): Answer | undefined {
    const known = this.#path.pop();
    if (known?.answer) return this.#replay(calls, known, known.answer);
    const [node, trace] = [this.#at, this.#trace];
    const sourceOf = (index: number): string | undefined => (node.sources ?? (trace(node), node.sources))?.[index];
    node.next = calls.map((call, index) => Object.assign(new Located(() => sourceOf(index)), call));
    node.returned = returned;
    const answer = this.#guesses-- > 0 ? this.#guess(calls[0] as PendingCall) : undefined;
    if (answer === undefined) return undefined;
    const child = nodeBelow(this.#at, answer);
    this.#at.children = new Map([[keyOf(answer), child]]);
    this.#at = child;
    this.nodes++;
    return answer;
  }

  /** `ending` is undefined if the guest was stopped for want of an answer. */
  close(ending: Ending | undefined): void {
    if (this.#diverged || this.#path.length > 0) this.#target.next = { inconclusive: UNREPEATABLE };
    else if (ending) this.#at.next = ending;
  }

  #replay(calls: readonly PendingCall[], node: Node, answer: Answer): Answer | undefined {
    const recorded = this.#at.next as readonly PendingCall[];
    this.#diverged = calls.length !== recorded.length || !calls.every((call, at) => isSameCall(call, recorded[at]));
    if (this.#diverged) return undefined;
    const occasion = this.#occasion(calls[answer.index] as PendingCall);
    const injected = answer.reply instanceof Failure && ["EIO", "ENOSPC"].includes(answer.reply.errno);
    if (!injected) this.#replies.set(occasion, answer.reply);
    this.#latest.set(signatureOf(calls[answer.index] as PendingCall), answer.reply);
    this.#at = node;
    this.#now = answer.now;
    return answer;
  }

  #occasion(call: PendingCall): string {
    const signature = signatureOf(call);
    const count = (this.#occurrences.get(signature) ?? 0) + 1;
    this.#occurrences.set(signature, count);
    return `${count} ${signature}`;
  }

  /** What the call was answered at this point of another execution, or else the last time in this one. */
  #guess(call: PendingCall): Answer | undefined {
    const occasion = this.#occasion(call);
    if (call.name === "sleep") this.#now = Math.max(this.#now, call.until ?? 0);
    if (call.name === "write") return { index: 0, reply: call.bytes.length, now: this.#now };
    const [known, key] = this.#replies.has(occasion) ? [this.#replies, occasion] : [this.#latest, signatureOf(call)];
    return SILENT.has(call.name) || known.has(key) ? { index: 0, reply: known.get(key), now: this.#now } : undefined;
  }
}

export class Executions {
  readonly #identity: Identity;
  readonly #main: (guest: Guest) => void;
  readonly #roots = new Map<number, Node>();
  readonly #replies = new Map<string, unknown>();
  #nodes = 0;

  constructor(identity: Identity, main: (guest: Guest) => void) {
    this.#identity = identity;
    this.#main = main;
  }

  /** A new process, which starts at the time `now`. */
  launch(began: number): Process {
    if (this.#nodes > NODE_LIMIT) {
      this.#roots.clear();
      this.#nodes = 0;
    }
    let node = this.#roots.get(began) ?? this.#explore(nodeBelow(undefined, undefined), began);
    this.#roots.set(began, node);
    return {
      get next() {
        return node.next;
      },
      get returned() {
        return node.returned && "result" in node.returned ? node.returned : undefined;
      },
      answer: (index, reply, now) => {
        const answer = { index, reply, now };
        const key = keyOf(answer);
        const children = (node.children ??= new Map<string, Node>());
        const child = children.get(key) ?? this.#explore(nodeBelow(node, answer), began);
        children.set(key, child);
        node.latest = child;
        node = child;
      },
    };
  }

  #explore(node: Node, began: number): Node {
    const explorer = new Explorer(node, this.#replies, began, (target) => void this.#run(tracing(target), began));
    explorer.close(this.#run(explorer, began));
    this.#nodes += explorer.nodes + 1;
    return node;
  }

  #run(answers: Answers, began: number): Ending | undefined {
    const guest = new Guest(this.#identity, began, answers);
    const run = (): Ending | undefined => guest.run(() => this.#main(guest));
    // The check of a module has rerouted them, and much else, for its whole length.
    return this.#identity.inSuite ? withMethodsRerouted(run) : run();
  }
}
