/** A scenario of shell commands. Its own `verify` judges each run or, if it has none, the serial oracle. */
import { writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { shellWord } from "../../../impl/sys/terminal.js";
import { Inconclusive } from "../../base/errors.js";
import { actorName } from "../../engine/actors.js";
import type { Row } from "../../report/trace.js";
import { canCrash, invariantsOf, PROGRESS, VERIFY } from "../../suite/invariants.js";
import { task } from "../../suite/scenario.js";
import { badField } from "../../suite/schema.js";
import { readFiles } from "../power-cuts/files.js";
import { complaintOf, endingText } from "../run/words.js";
import {
  CANNOT_RUN,
  endingsOf,
  hasCrashed,
  isRecovered,
  type CommandEnding,
  type ProcessEvent,
  type Shell,
  type TracedBreach,
  type TracedJudgement,
  type TracedSubject,
} from "../stage/subject.js";
import { orElse } from "../tracing/proc.js";
import type { ScriptedScenario } from "./scenario-file.js";
import { SerialJudge } from "./serial-judge.js";
import { anHourLater, Usability, type Retry, type Command } from "./usability.js";

const resultOf = (ending: CommandEnding | undefined): object => ({
  exit: ending?.exit ?? null,
  stdout: ending?.stdout ?? "",
});

const rowsOf = (title: string, attempt: Retry): Row[] => [
  { actor: "Z", kind: "begin", text: title },
  { actor: "Z", kind: "return", text: attempt ? endingText(attempt) : "does not end" },
];

const failureOf = ({ name }: Command, attempt: Retry): string =>
  `an hour after the crash, ${name} ${attempt ? `still fails: it ${complaintOf(attempt)}` : "does not end within the time limit"}`;

const unusable = (detail: string): TracedBreach => ({ invariant: PROGRESS, harm: "unusable", detail });

export function scripted(path: string, name: string, content: ScriptedScenario): TracedSubject {
  const { from, setup, actors, recover, verify, durable, faults, faultLimit, disk, timeout, patience } = content;
  const closing = actors.length;

  const run = (shell: Shell, field: string, line: string, env?: Record<string, string>): CommandEnding => {
    const ending = shell.run(field, line, env);
    if (field === "verify" || field === "recover" ? CANNOT_RUN.includes(ending.exit) : ending.exit !== 0) {
      const complaint = CANNOT_RUN.includes(ending.exit)
        ? `cannot be run: it ${complaintOf(ending)}`
        : complaintOf(ending);
      throw badField(path, field, complaint);
    }
    return ending;
  };
  const setUp = (shell: Shell): void => {
    if (from !== undefined) run(shell, "from", `cp -a -- ${shellWord(`${resolve(dirname(path), from)}/.`)} .`);
    if (setup !== "") run(shell, "setup", setup);
  };
  const recovery = (shell: Shell): CommandEnding | undefined =>
    recover === undefined ? undefined : run(shell, "recover", recover);
  const serial = new SerialJudge({ actors, durable, setUp, recovery });
  const recovering: Command | undefined =
    recover === undefined ? undefined : { name: "recover", line: recover, until: "exit" };
  const usability = new Usability({
    actors: actors.map((line, actor) => ({ name: `actor ${actorName(actor, false)}`, line, until: "end" })),
    recover: recovering,
    isSerial: verify === undefined,
    setUp,
  });

  const verified = (
    line: string,
    history: readonly ProcessEvent[],
    recovered: CommandEnding | undefined,
    shell: Shell,
  ): TracedBreach | null => {
    const saved = (file: string, json: object): string => {
      writeFileSync(join(shell.aside, file), `${JSON.stringify(json)}\n`);
      return join(shell.aside, file);
    };
    const ending = run(shell, "verify", line, {
      HOLDFAST_RESULTS: saved("results.json", endingsOf(history, closing).map(resultOf)),
      ...(recovered && { HOLDFAST_RECOVERED: saved("recovered.json", resultOf(recovered)) }),
    });
    return ending.exit === 0 ? null : { invariant: VERIFY, harm: "verify", detail: `verify ${complaintOf(ending)}` };
  };
  const recoveredIn = (history: readonly ProcessEvent[]): CommandEnding | undefined =>
    isRecovered(history, closing) ? (history.at(-1) as CommandEnding) : undefined;

  /** Runs `recover` unless the run has. After a crash, one that fails has another try when a lock would be stale. */
  const recoverFrom = (history: readonly ProcessEvent[], shell: Shell): { recovered?: Retry; rows: Row[] } => {
    if (recovering === undefined) return { rows: [] };
    const traced = recoveredIn(history);
    const title = `recover: ${recover}`;
    const files = hasCrashed(history) && traced?.exit !== 0 && orElse(undefined, () => readFiles(shell.root));
    const first = traced ?? (files ? shell.attempt(recovering.line, "exit") : (recovery(shell) ?? null));
    const rows = traced ? [] : rowsOf(title, first);
    if (!files || first?.exit === 0) return { recovered: first, rows };
    const later = anHourLater(shell, files, recovering);
    return { recovered: later, rows: later?.exit === 0 ? rowsOf(`an hour later, ${title}`, later) : rows };
  };

  const judge = (history: readonly ProcessEvent[], shell: Shell, reported: boolean): TracedJudgement => {
    const { recovered, rows } = recoverFrom(history, shell);
    if (recovered === null && recovering) {
      if (usability.isReliable(shell, recovering)) return { breach: unusable(failureOf(recovering, null)), rows };
      throw new Inconclusive('recover did not end within the time limit: if it needs more, raise "timeout"');
    }
    const ending = recovered ?? undefined;
    // The judge may change them.
    const files = hasCrashed(history) && orElse(undefined, () => readFiles(shell.root));
    const judged =
      verify === undefined
        ? serial.judge(history, ending, shell, reported)
        : { breach: verified(verify, history, ending, shell) };
    const { breach } = judged;
    if (!files || breach?.harm === "verify") return { ...judged, rows };

    if (recovering && ending && ending.exit !== 0 && usability.isReliable(shell, recovering))
      return { breach: breach ? { ...breach, harm: "unusable" } : unusable(failureOf(recovering, ending)), rows };
    if (breach?.harm === "corrupt" || breach?.harm === "unusable") return { ...judged, rows };
    const failure = usability.failure(shell, files);
    if (failure === undefined) return { ...judged, rows, gaps: usability.gaps };
    const { actor, attempt } = failure;
    const detail = failureOf(actor, attempt);
    if (breach) return { breach: { ...breach, harm: "unusable", detail: `${breach.detail}; and ${detail}` }, rows };
    // What it printed may differ in a replay, and is in the detail.
    const again = rowsOf(`an hour later: ${actor.line}`, attempt && { ...attempt, stdout: "", stderr: "" });
    return { breach: unusable(detail), rows: [...rows, ...again] };
  };

  return {
    name,
    invariants: invariantsOf({
      verify: verify && "The verify command exits 0 after every run.",
      progress: `No run ends with actors that wait for ever${faultLimit > 0 && canCrash(faults) ? ", and after a crash they can run again" : ""}.`,
      faults: faultLimit > 0 ? faults : [],
      durable,
    }),
    progress: PROGRESS,
    races: [{ scenario: { start: "setup", actors: actors.map((line) => [task(line)]), closing: [] }, kinds: faults }],
    faultLimit,
    accept: content.accept,
    tellsHarms: verify === undefined,
    disk,
    recover: recover === undefined ? undefined : { line: recover, title: `recover: ${recover}` },
    timeoutMs: timeout * 1000,
    patienceMs: patience * 1000,
    fixedActors: true,
    notCovered:
      verify === undefined && !durable ? ['whether finished work survives a power cut, since "durable" is false'] : [],
    env: () => ({ HOLDFAST_SCENARIO_DIR: resolve(dirname(path)) }),
    setUp: (_, shell) => setUp(shell),
    script: (line) => ({ line, title: line }),
    summary(history) {
      const endings = endingsOf(history, closing);
      const recovered = recoveredIn(history);
      const circumstances = verify === undefined && [
        endings.map(Boolean),
        history.some(({ type }) => type === "power-cut"),
      ];
      return JSON.stringify([endings.map(resultOf), recovered && resultOf(recovered), circumstances]);
    },
    judge: (_, history, shell, reported = false) => judge(history, shell, reported),
  };
}
