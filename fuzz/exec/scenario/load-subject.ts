import { badField } from "../../suite/schema.js";
import type { TracedSubject } from "../stage/subject.js";
import type { ModelledScenario, ScenarioFile } from "./scenario-file.js";
import { scripted } from "./scripted.js";

export async function subjectOf({ path, name, content, models }: ScenarioFile): Promise<TracedSubject> {
  if (!("model" in content)) return scripted(path, name, content);
  if (!Object.hasOwn(models, content.model)) {
    const known = Object.keys(models).map((model) => `"${model}"`);
    const complaint =
      known.length > 0 ? `must be ${known.join(" or ")}` : "is known only to the holdfast-check command";
    throw badField(path, "model", complaint);
  }
  const loaded = (await import(models[content.model] as string)) as {
    modelled(path: string, content: ModelledScenario): TracedSubject;
  };
  return loaded.modelled(path, content);
}
