/** Checks one package of the survey in a process of its own, with the default budgets, and prints what that came to. */
import { simulate } from "../survey/simulated.js";

export interface Timed {
  readonly findings: number;
  readonly isConclusive: boolean;
  readonly cpuSeconds: number;
}

const [adapter = "", traces = ""] = process.argv.slice(2);
const { findings, conditions } = (await simulate(adapter, traces)).report;
const { user, system } = process.cpuUsage();
const timed: Timed = {
  findings: findings.length,
  isConclusive: !Object.values(conditions).includes("inconclusive"),
  cpuSeconds: (user + system) / 1e6,
};
console.log(JSON.stringify(timed));
