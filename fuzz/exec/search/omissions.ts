/** What a search of real processes has left out, in words for the report. */
import { describeTried } from "../../disk/representative.js";
import type { CheckOptions } from "../../suite/options.js";
import type { TracedRun } from "../run/runner.js";
import type { TracedSubject } from "../stage/subject.js";
import { EXEC_FAULTS } from "../tracing/inject.js";
import type { Agenda } from "./agenda.js";

const NAMED_LIMIT = 3;

function some(texts: ReadonlySet<string>): string {
  const named = [...texts].slice(0, NAMED_LIMIT).join(", ");
  return texts.size > NAMED_LIMIT ? `${named} and ${texts.size - NAMED_LIMIT} more` : named;
}

export class Omissions {
  readonly #mapped = new Set<string>();
  readonly #endless = new Set<string>();
  readonly #unjudged = new Set<string>();
  #threads = false;
  #loops = false;
  #pinned = false;
  #overslept = false;

  add({ mapped, endless, made, overslept = false, gaps = [] }: TracedRun): void {
    for (const gap of gaps) this.#unjudged.add(gap);
    for (const path of mapped) this.#mapped.add(path);
    if (endless?.words) this.#endless.add(endless.words);
    this.#overslept ||= overslept;
    this.#pinned ||= made.some(({ pinned }) => pinned);
    this.#threads ||= made.some(({ strand }) => strand.includes("."));
    this.#loops ||= made.some(({ wokenBy, signature }) => wokenBy !== undefined || signature === "stops waiting");
  }

  gaps(
    subject: TracedSubject,
    { aftermaths: { tried, crowded }, races }: Agenda,
    shard: CheckOptions["shard"],
  ): string[] {
    const { faultLimit, disk, patienceMs } = subject;
    const kinds = faultLimit > 0 ? subject.races.flatMap((race) => race.kinds) : [];
    const absent = EXEC_FAULTS.filter((kind) => !kinds.includes(kind));
    const gaps = [
      shard && shard.count > 1 && `the other shards, since this is ${shard.index} of ${shard.count}`,
      subject.races.every(({ scenario }) => scenario.actors.length < 2) &&
        "races with another actor, since there is only one",
      absent.length > 0 && `faults that were not injected: ${absent.join(", ")}`,
      "faults that exec cannot inject: clock, pause, and a pid that is used again",
      kinds.includes("signal") && "a signal that comes before an actor's first call, or while it waits for a lock",
      kinds.length > 0 && `runs with more than ${faultLimit} ${faultLimit === 1 ? "fault" : "faults"}`,
      kinds.includes("power-cut") &&
        disk === "ordered" &&
        'the states that only the "weakest" disk leaves, since this one is "ordered"',
      tried &&
        `most states of a power cut at ${crowded} moments that had too many, where it tried ${describeTried(tried)}`,
      this.#mapped.size > 0 &&
        `races inside the mapped memory of ${some(this.#mapped)}, whose stores make no system call`,
      races.some(({ stamps }) => stamps === "left out") &&
        "most orders of a stat and the writes to its file: they were too many, so a race on a file's size or time may have been missed",
      races.some(({ branches }) => branches.skippedGivingUp) &&
        "other moments at which a waiter could give up: it used no file after giving up in one run, so no more were tried",
      this.#pinned && "giving up earlier than just before the lock is free, for a waiting loop that takes locks",
      this.#overslept &&
        `the races of a thread that sleeps for more than ${patienceMs / 1000} s ("patience"), or again and again between its changes`,
      this.#threads && "races of threads in memory, between two of their calls on the folder",
      this.#loops && "most numbers of rounds of a waiting loop: it went round a few times, or on until it gave up",
      this.#endless.size > 0 &&
        `giving up a wait after more than ${patienceMs / 1000} s, where ${some(this.#endless)}: raise "patience"`,
      ...this.#unjudged,
      ...(subject.notCovered ?? []),
      "calls on anything outside the scratch folder",
    ];
    return gaps.filter((gap) => typeof gap === "string");
  }
}
