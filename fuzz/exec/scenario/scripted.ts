/** A scenario of shell commands. Its own `verify` judges each run or, if it has none, the serial oracle. */
import { writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { shellWord } from "../../../impl/sys/terminal.js";
import type { Row } from "../../report/trace.js";
import { invariantsOf, PROGRESS, VERIFY } from "../../suite/invariants.js";
import { task } from "../../suite/scenario.js";
import { badField } from "../../suite/schema.js";
import type { Breach } from "../../suite/suite.js";
import { complaintOf, endingText } from "../run/words.js";
import {
  CANNOT_RUN,
  endingsOf,
  isRecovered,
  type CommandEnding,
  type ProcessEvent,
  type Shell,
  type TracedSubject,
} from "../stage/subject.js";
import type { ScriptedScenario } from "./scenario-file.js";
import { SerialJudge } from "./serial-judge.js";

const resultOf = (ending: CommandEnding | undefined): object => ({
  exit: ending?.exit ?? null,
  stdout: ending?.stdout ?? "",
});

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

  const verified = (
    line: string,
    history: readonly ProcessEvent[],
    recovered: CommandEnding | undefined,
    shell: Shell,
  ): Breach | null => {
    const saved = (file: string, json: object): string => {
      writeFileSync(join(shell.aside, file), `${JSON.stringify(json)}\n`);
      return join(shell.aside, file);
    };
    const ending = run(shell, "verify", line, {
      HOLDFAST_RESULTS: saved("results.json", endingsOf(history, closing).map(resultOf)),
      ...(recovered && { HOLDFAST_RECOVERED: saved("recovered.json", resultOf(recovered)) }),
    });
    return ending.exit === 0 ? null : { invariant: VERIFY, detail: `verify ${complaintOf(ending)}` };
  };
  const recoveredIn = (history: readonly ProcessEvent[]): CommandEnding | undefined =>
    isRecovered(history, closing) ? (history.at(-1) as CommandEnding) : undefined;

  return {
    name,
    invariants: invariantsOf({
      verify: verify && "The verify command exits 0 after every run.",
      progress: "No run ends with actors that wait for ever.",
      faults: faultLimit > 0 ? faults : [],
      durable,
    }),
    progress: PROGRESS,
    races: [{ scenario: { start: "setup", actors: actors.map((line) => [task(line)]), closing: [] }, kinds: faults }],
    faultLimit,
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
    judge(_, history, shell) {
      const traced = recoveredIn(history);
      const recovered = traced ?? recovery(shell);
      const rows: Row[] = [];
      if (recovered && !traced) {
        rows.push(
          { actor: "Z", kind: "begin", text: `recover: ${recover}` },
          { actor: "Z", kind: "return", text: endingText(recovered) },
        );
      }
      if (verify === undefined) return { ...serial.judge(history, recovered, shell), rows };
      return { breach: verified(verify, history, recovered, shell), rows };
    },
  };
}
