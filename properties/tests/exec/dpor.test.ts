import fc from "fast-check";
import { expect, test } from "vitest";
import { scheduleOf } from "../../../fuzz/exec/search/branch.js";
import { BacktrackSet } from "../../../fuzz/exec/search/dpor.js";
import { CONDITIONS } from "../../../fuzz/scenario/conditions.js";

const KILL = { kind: "kill" };

/** Actors over two variables and two locks, as a traced run would report them. A read of 0 skips a call. */
class Toy {
  values = { x: 0, y: 0 };
  holders = {};
  steps = [];
  constructor(programs, moves) {
    this.actors = programs.map((calls) => ({ calls: [...calls], seen: [] }));
    for (const { strand, ...rest } of moves) {
      const move = strand === undefined ? rest : { ...rest, actor: Number(strand) };
      if (!this.ready().includes(move.actor)) return;
      this.move(move);
    }
    this.possible = true;
  }

  ready() {
    return [...this.actors.keys()].filter((actor) => {
      const [verb, name] = this.actors[actor].calls[0]?.split(" ") ?? [];
      return verb && (verb !== "lock" || (this.holders[name] ?? actor) === actor);
    });
  }

  move({ actor, fault }) {
    const { calls, seen } = this.actors[actor];
    const [verb, name] = calls.shift().split(" ");
    const free = (this.holders[name] ?? actor) === actor;
    const writes = verb === "create" ? !this.values[name] : verb !== "read" && free;
    const acquires = !fault && free && (verb === "lock" || verb === "try") ? name : undefined;
    const idle = verb === "unlock" && this.holders[name] !== actor;
    const footprint = fault || idle ? [] : [[name, writes ? "write" : "read"]];
    if (fault) seen.push(`killed with ${calls.splice(0).length} left`);
    else if (verb === "read") seen.push(this.values[name] || calls.shift());
    else if (verb === "unlock") this.holders[name] = free ? undefined : this.holders[name];
    else if (acquires) this.holders[name] = actor;
    else if (writes) this.values[name] = `${actor}.${calls.length}`;
    else seen.push(`refused with ${calls.length} left`);
    for (const [lock, holder] of Object.entries(this.holders)) {
      if (holder !== actor || calls.length > 0) continue;
      this.holders[lock] = undefined;
      footprint.push([lock, "write"]);
    }
    const awaits = verb === "lock" ? name : undefined;
    const rest = { after: -1, faults: fault ? [] : [KILL] };
    this.steps.push({
      strand: String(actor),
      fault,
      signature: calls.length === 0 ? "end" : verb,
      footprint,
      awaits,
      acquires,
      ...rest,
    });
  }

  get outcome() {
    return JSON.stringify([this.values, this.actors]);
  }

  get deadlocked() {
    return this.actors.some(({ calls }) => calls.length > 0);
  }
}

/** The actor that moved last, if it can go on. */
const goingOn = (toy) => toy.ready().filter((actor) => String(actor) === toy.steps.at(-1)?.strand);

function unreduced(programs, kills, moves = [], inTurn = false) {
  const toy = new Toy(programs, moves);
  if (toy.ready().length === 0) return [toy.deadlocked ? "deadlock" : toy.outcome];
  return (inTurn && goingOn(toy).length > 0 ? goingOn(toy) : toy.ready()).flatMap((actor) => [
    ...unreduced(programs, kills, [...moves, { actor }], inTurn),
    ...(kills > 0 ? unreduced(programs, kills - 1, [...moves, { actor, fault: KILL }], inTurn) : []),
  ]);
}

function reduced(programs, kills, conditions = CONDITIONS) {
  const branches = new BacktrackSet(kills);
  const outcomes = [];
  let branch;
  do {
    const toy = new Toy(programs, branch ? scheduleOf(branch).moves : []);
    while (toy.possible && toy.ready().length > 0) toy.move({ actor: goingOn(toy)[0] ?? toy.ready()[0] });
    if (toy.possible) outcomes.push(toy.deadlocked ? "deadlock" : toy.outcome);
    const run = branches.order(toy.steps);
    expect(toy.possible ? branches.add(run, branch) : branches.refuse(run, branch)).toBe(true);
  } while ((branch = conditions.reduce((taken, condition) => taken ?? branches.take(condition), undefined)));
  return outcomes;
}

const call = fc.constantFrom(
  ...["read", "write", "create"].flatMap((verb) => [`${verb} x`, `${verb} y`]),
  ...["lock", "lock", "try", "unlock"].flatMap((verb) => [`${verb} k`, `${verb} l`]),
);
const programs = (actors, calls) =>
  fc.array(fc.array(call, { minLength: 2, maxLength: calls }), { minLength: actors, maxLength: actors });

test.each([
  [2, 5, 0],
  [2, 4, 1],
  [3, 3, 0],
  [3, 2, 1],
])("%i actors of %i calls with %i kills reach all that the unreduced search does", (actors, calls, kills) => {
  const agrees = (some) => {
    const all = new Set(unreduced(some, kills));
    const found = new Set(reduced(some, kills));
    // A deadlock ends the search, so what lies behind it need not be reached.
    if (all.has("deadlock")) expect(found).toContain("deadlock");
    else expect(found).toEqual(all);
  };
  fc.assert(fc.property(programs(actors, calls), agrees), { seed: 1, numRuns: actors === 2 ? 250 : 60 });
});

test.each([
  [3, 3, 0],
  [3, 3, 1],
])("%i actors of %i calls with %i kills reach all that one at a time can, with no race run", (actors, calls, kills) => {
  const property = fc.property(programs(actors, calls), (drawn) => {
    expect(new Set(reduced(drawn, kills, ["alone", "kill"]))).toEqual(new Set(unreduced(drawn, kills, [], true)));
  });
  fc.assert(property, { seed: 1, numRuns: 250 });
});
