/**
 * Writes the jobs. holdfast's own code runs on the simulated disk, where a run costs next to nothing, and shows which
 * starts, commands and pairs differ. Those say only what is worth trying: no verdict rests on them.
 */
import fc from "fast-check";
import { remembered } from "../base/remembered.js";
import { bindingOf } from "../engine/actors.js";
import type { Run, Simulator } from "../engine/run.js";
import { drawnCommands, commandsFrom } from "../scenario/commands.js";
import { answersAt, behaviourIn, outlineOf, type Behaviour } from "../search/behaviour.js";
import { Reach, type Lead } from "../search/reach.js";
import { parseCommand } from "../suite/commands.js";
import { storyOf } from "../suite/events.js";
import { lineageOf, parseStep, startAfter } from "../suite/history.js";
import { faultKinds, task, type FaultKind } from "../suite/scenario.js";
import { bound, startOf } from "../suite/suite.js";
import type { Dialect } from "./dialect.js";
import { byHoldfast, commandIn, type Port, type PortJob, type CastTurn } from "./job.js";
import type { Candidate, PortTimetable } from "./timetable.js";

const SEQUENCE = { minLength: 5, maxLength: 10 };
/** Of every four commands of a sequence, holdfast does about one even if the program could. */
const IS_OURS = fc.nat(3).map((number) => number === 0);

type Offer = Omit<Candidate, "job"> & Pick<PortJob, "start" | "actors"> & Partial<PortJob>;

export class Planner {
  /** The starts that every command has met in the simulation. */
  readonly starts = new Set<string>();
  readonly #port: Port;
  readonly #dialect: Dialect;
  readonly #simulator: Simulator;
  readonly #timetable: PortTimetable;
  readonly #answers = new Map<string, string>();

  constructor(port: Port, dialect: Dialect, simulator: Simulator, timetable: PortTimetable) {
    this.#port = port;
    this.#dialect = dialect;
    this.#simulator = simulator;
    this.#timetable = timetable;
  }

  /** Yields after each simulated run. The first listed start has every other run, since it leads furthest. */
  *plan(): Generator<void> {
    const [main, ...others] = Object.keys(this.#dialect.suite.starts).map((listed) => this.#from(listed));
    const rest = (function* () {
      for (const other of others) yield* other;
    })();
    while ([main?.next().done, rest.next().done].includes(false)) yield;
  }

  /** Offers one more sequence. */
  draw(seed: number): void {
    const { suite } = this.#dialect;
    const starts = [...this.starts].filter((start) => !startOf(suite, start).alone);
    const jobs = fc.constantFrom(...starts).chain((start) => {
      const turn = fc
        .tuple(drawnCommands(suite, start), IS_OURS)
        .map(([one, isOurs]) => (isOurs ? byHoldfast(one) : one));
      return fc.record({ start: fc.constant(start), turns: fc.array(turn, SEQUENCE) });
    });
    for (const { start, turns } of starts.length > 0 ? fc.sample(jobs, { seed, numRuns: 1, unbiased: true }) : [])
      this.#offerSequence(start, turns, this.#closingOf(start).map(byHoldfast));
  }

  *#from(listed: string): Generator<void> {
    const { suite } = this.#dialect;
    if (commandsFrom(suite, listed).length === 0) return this.#offerSequence(listed, this.#closingOf(listed), []);
    const reach = new Reach(this.#simulator, listed, false);
    const follow = (): void => {
      for (const leads of Object.values(reach.leads)) for (const lead of leads.splice(0)) this.#follow(lead);
    };
    for (const run of reach.explore()) {
      this.#offerAlone(run);
      follow();
      yield;
    }
    follow();
  }

  #closingOf(start: string): readonly string[] {
    const { suite } = this.#dialect;
    return startOf(suite, start).closing ?? suite.closing;
  }

  #verbOf(start: string, command: string): string | undefined {
    const binding = bindingOf("A", 0, this.#simulator.outsetOf(start).seen);
    return this.#dialect.invocationOf(bound(this.#dialect.suite, command, binding), "")?.verb;
  }

  /** None if the command is not for the program. */
  #verbsOf(start: string, turn: CastTurn): string[] {
    const verb = turn === commandIn(turn) && this.#verbOf(start, turn);
    return verb && this.#port.verbs.includes(verb) ? [verb] : [];
  }

  #kindsAt(start: string | undefined, ...wanted: FaultKind[]): FaultKind[] {
    const own = faultKinds((start !== undefined && startOf(this.#dialect.suite, start).faults) || wanted);
    return wanted.filter((kind) => own.includes(kind) && this.#port.faults.includes(kind));
  }

  #offer({ start, actors, closing = this.#closingOf(start).map(byHoldfast), kinds, ...candidate }: Offer): void {
    const history = lineageOf(start)
      .steps.map(parseStep)
      .flatMap((step) => (typeof step === "number" ? [] : step.command));
    const commands = [...history, ...actors.flat(), ...closing].map((turn) => parseCommand(commandIn(turn)));
    if (candidate.verbs.length === 0 || kinds?.length === 0 || this.#dialect.mixes?.(commands) === false) return;
    const job = { start, actors, closing, kinds: kinds ?? [], preemptsOnce: candidate.lane === "races" };
    this.#timetable.offer({ ...candidate, job });
  }

  #offerSequence(start: string, turns: readonly CastTurn[], closing: readonly CastTurn[]): void {
    const verbs = [...new Set(turns.flatMap((turn) => this.#verbsOf(start, turn)))];
    const traits = [null, null, closing.length === 0 ? start : null];
    this.#offer({ lane: "sequences", start, actors: [], closing: [...turns, ...closing], verbs, traits });
  }

  #offerAlone(run: Run): void {
    const { start, actors } = run.scenario;
    const command = actors[0]?.length === 1 && actors[0][0]?.command;
    const behaviour = command && behaviourIn(run, command);
    if (!command || !behaviour) return;
    this.starts.add(start);
    const verbs = this.#verbsOf(start, command);
    const [answer, ...afterwards] = storyOf(run.events).history.map(({ result }) =>
      outlineOf(JSON.stringify(result ?? null)),
    );
    const [verb, effect, code] = [verbs.join(), `${verbs} ${behaviour.effect}`, `${verbs} ${behaviour.signature}`];
    const alone = { start, actors: [[command]], verbs };
    const kinds = [verb, `${verb} ${answer}`, `${code} ${answer}`, `${command} ${answer}`];
    const asked = (!sleeps(behaviour) && this.#dialect.uncapped?.(command)) || command;
    this.#offer({
      ...alone,
      actors: [[asked]],
      lane: "answers",
      traits: [...kinds, `${code} ${answer} ${afterwards}`],
    });
    if (sleeps(behaviour)) return;
    const changes = behaviour.effect !== "";
    const traits: Candidate["traits"] = changes
      ? [verb, effect, code, `${code} ${afterwards}`]
      : [null, verb, null, code];
    this.#offer({ ...alone, lane: "errors", traits, kinds: this.#kindsAt(start, "error", "short-write") });
    // One that changes nothing may still owe a sync, of what a killed writer has left. That needs a race.
    if (!changes) return;
    const crashes = this.#kindsAt(start, "kill", "power-cut");
    const isFull = crashes.length === this.#kindsAt(undefined, "kill", "power-cut").length;
    // A pass needs each kind of crash, so a start that leaves one out must not stand for its verb.
    this.#offer({ ...alone, lane: "crashes", traits: isFull ? traits : traits.with(0, null), kinds: crashes });
    const closing = this.#closingOf(start);
    if (closing.some((one) => this.#verbsOf(start, one).length > 0))
      this.#offer({ ...alone, lane: "recoveries", traits, closing, kinds: this.#kindsAt(start, "kill") });
  }

  #follow(lead: Lead): void {
    const { start } = lead.sweep;
    if (lead.kind === "rival" || lead.kind === "race") {
      this.#offerRaces(start, lead.behaviour, lead.rival);
      this.#offerRaces(start, lead.rival, lead.behaviour);
    } else if (lead.kind === "round trip" && !sleeps(lead.behaviour)) {
      const { command } = lead.behaviour;
      const [verbs, actors] = [this.#verbsOf(start, command), [[command], lead.trip.map(byHoldfast)]];
      this.#offer({ lane: "races", start, actors, verbs, traits: [null, null, null, `${verbs} round trip`] });
    }
  }

  /** The program does `one`, against holdfast and then against itself. */
  #offerRaces(start: string, one: Behaviour, rival: Behaviour): void {
    const [verb] = this.#verbsOf(start, one.command);
    if (verb === undefined || sleeps(rival) || !(one.effect || rival.effect)) return;
    if (sleeps(one)) return this.#offerWait(start, one, rival, verb);
    const ties = [this.#affects(start, rival, one), this.#affects(start, one, rival)].filter(Boolean).length;
    const isReader = this.#dialect.verbs[verb] === "looks";
    const isClose = rival.effect !== "" && (isReader ? ties > 0 : one.effect !== "");
    // The stand-in is slow to start.
    const dullness = 2 - ties + (this.#verbOf(start, rival.command) === undefined ? 3 : 0);
    for (const turn of [byHoldfast(rival.command), rival.command]) {
      const [other] = this.#verbsOf(start, turn);
      // Two commands of the program make one race, whichever is named first.
      if (turn === rival.command && (other === undefined || one.command > rival.command)) continue;
      const pair = other === undefined ? `${verb} against ${rival.op}` : `${verb} beside ${other}`;
      const isTelling = isClose && (ties > 0 || one.op === rival.op);
      const traits = [
        isTelling ? (other === undefined ? verb : "itself") : null,
        isTelling && other === verb ? verb : null,
        isClose && ties > 0 ? pair : null,
        isClose || ties > 0 ? `${pair} ${ties}` : null,
        `${pair} ${one.effect} ${rival.effect} ${ties}`,
        `${pair} ${one.signature} ${rival.signature}`,
      ];
      const race = { start, actors: [[one.command], [turn]], verbs: [...new Set([verb, other ?? verb])], dullness };
      this.#offer({ ...race, lane: "races", traits });
      const kinds = this.#kindsAt(start, "kill", "power-cut");
      if (ties === 0) continue;
      this.#offer({ ...race, lane: "deep races", traits });
      this.#offer({ ...race, lane: "races with crashes", traits, kinds });
    }
  }

  /** The program waits, with no cap, for a rival whose work ends the wait. */
  #offerWait(start: string, { command }: Behaviour, rival: Behaviour, verb: string): void {
    const waiter = this.#dialect.uncapped?.(command);
    if (waiter === undefined) return;
    const scenario = { start: startAfter(start, rival.command), actors: [[task(command)]], closing: [] };
    const afterwards = behaviourIn(this.#simulator.run(scenario, "memory"), command);
    if (afterwards === undefined || sleeps(afterwards)) return;
    const traits = [null, `${verb} waits`, null, `${verb} waits for ${rival.op}`];
    this.#offer({ lane: "races", start, actors: [[waiter], [byHoldfast(rival.command)]], verbs: [verb], traits });
  }

  /** Whether the model gives `other` another answer once `one` has run. */
  #affects(start: string, one: Behaviour, other: Behaviour): boolean {
    const answerAt = (place: string): string =>
      remembered(this.#answers, `${place}\n${other.command}`, () =>
        answersAt(this.#dialect.suite, this.#simulator.outsetOf(place), [other.command]).join(),
      );
    return one.effect !== "" && answerAt(start) !== answerAt(startAfter(start, one.command));
  }
}

/** What such a command does depends on real time, so it cannot be held between its calls while it has a cap. */
const sleeps = ({ edges }: Behaviour): boolean => edges.some((edge) => / sleep\b/.test(edge));
