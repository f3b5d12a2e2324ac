/** The older form of `runJobs`, which the site's generator still calls. */
import type { Tally } from "../campaign/tally.js";
import { runJobs as run, type Campaign } from "./workers.js";

export function runJobs(campaign: Omit<Campaign, "catalog">): Promise<Tally[]> {
  const urlOf = (name: string): string => import.meta.url.replace("fuzz/cli/pool", `properties/${name}/suite`);
  const suites = Object.fromEntries(campaign.located.map((name) => [name, urlOf(name)]));
  return run({ ...campaign, catalog: { suites } });
}
