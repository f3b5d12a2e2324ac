/** How the site's text is indexed, and how hits are ranked. It runs in the build and in the browser. */
import MiniSearch, { type AsPlainObject, type Options } from "minisearch";
import { stemmer } from "stemmer";

/** A place that a search can lead to: a section, a row of a table, or a name of the API. */
export interface Entry {
  /** From the site's root. */
  readonly url: string;
  /** The page, and for a row its section too. */
  readonly within: string;
  readonly title: string;
  readonly text: string;
  /** How much a match here counts. A section of the manual has 1. */
  readonly weight: number;
}

/** What the build hands to the browser. */
export interface Index {
  readonly entries: readonly Entry[];
  readonly terms: AsPlainObject;
}

export interface Hit extends Entry {
  /** The text around the first match, in parts. Every second one is a word that matched. */
  readonly excerpt: readonly string[];
}

const HIT_LIMIT = 20;
/** So that one long page does not fill the list. */
const HITS_PER_PAGE = 4;
const LETTERS_PER_SLIP = 4;
const EXCERPT = { before: 40, length: 150 };

const WORD = /([\p{L}\p{N}]+)/gu;
const FLAG = /(?<![\w-])--[a-z][\w-]*/gi;
/** They make a question of a query, and say nothing of its subject. */
const FILLERS = new Set("a an and are can do does how i in is it my of on or the to what when why with".split(" "));

/** The manual keeps to one word for each thing, and a newcomer may know it by another. */
const SYNONYMS: readonly [RegExp, string][] = [
  [/\bdirector(y|ies)\b/i, "folder"],
  [/\bsymlinks?\b/i, "symbolic link"],
  [/\bpower (loss|failure|outage)\b/i, "power cut"],
  [/\bexit codes?\b/i, "exit status"],
];

const wordsOf = (text: string): string[] => text.match(WORD) ?? [];
const pageOf = ({ url }: Entry): string => url.replace(/#.*/, "");
const humpsOf = (word: string): string[] => word.split(/(?<=\p{Ll})(?=\p{Lu})/u);
const stemOf = (word: string): string => (word.startsWith("--") ? word.toLowerCase() : stemmer(word));

/** `--max-runs` is found by itself and by its words, and `writeAtomic` by "atomic" too. */
const tokensOf = (text: string): string[] => [
  ...(text.match(FLAG) ?? []),
  ...wordsOf(text).flatMap((word) => [...new Set([word, ...humpsOf(word)])]),
];

/** Whether a query's last word may be unfinished. GATE-1 must not find GATE-12, nor "NFS" all that starts as its stem. */
const mayGoOn = (word: string, stem: string): boolean =>
  /^(?!\d+$)../.test(word) && stem.length >= Math.min(word.length, 3);

const OPTIONS: Options = { fields: ["title", "within", "text"], tokenize: tokensOf, processTerm: stemOf };

export function indexOf(entries: readonly Entry[]): Index {
  const terms = new MiniSearch(OPTIONS);
  terms.addAll(entries.map((entry, id) => ({ ...entry, id })));
  return { entries, terms: terms.toJSON() };
}

/** The stems in order, so that "power cut" is a part of "After two power-cuts". */
const phraseOf = (text: string): string =>
  ` ${wordsOf(text)
    .filter((word) => !FILLERS.has(word.toLowerCase()))
    .map(stemOf)
    .join(" ")} `;

/** MiniSearch scores each word alone. This favours an entry that is named by the query, or has its words together. */
function closeness({ title, within, text }: Entry, query: string): number {
  const phrase = phraseOf(query);
  if (title.toLowerCase() === query.toLowerCase()) return 12;
  if (phraseOf(title) === phrase) return 8;
  if (phraseOf(`${within.split(" › ")[0]} ${title}`).endsWith(phrase) && !phraseOf(title).includes(phrase)) return 5;
  if (wordsOf(phrase).length < 2) return 1;
  const times = phraseOf(text).split(phrase).length - 1;
  return phraseOf(title).includes(phrase) ? 4 : 1 + Math.min(Math.sqrt(times), 3);
}

function excerptOf(text: string, query: string, terms: readonly string[]): string[] {
  const isMatch = (word: string): boolean => tokensOf(word).some((token) => terms.includes(stemOf(token)));
  const whole = text.toLowerCase().indexOf(query.toLowerCase());
  const at = whole >= 0 ? whole : ([...text.matchAll(WORD)].find(([word]) => isMatch(word))?.index ?? 0);
  const start = at > EXCERPT.before ? text.lastIndexOf(" ", at - EXCERPT.before) + 1 : 0;
  const end = `${text} `.indexOf(" ", Math.min(at + EXCERPT.length - (at - start) / 2, text.length));
  const parts = [start > 0 ? "… " : ""];
  for (const part of text.slice(start, end).split(WORD)) {
    if (isMatch(part)) parts.push(part, "");
    else parts[parts.length - 1] += part;
  }
  if (end < text.length) parts[parts.length - 1] += " …";
  return parts;
}

/** No character of a query has a meaning of its own, so none can be malformed. */
export function searcherOf({ entries, terms }: Index): (query: string) => Hit[] {
  const engine = MiniSearch.loadJS(terms, OPTIONS);

  function matches(query: string): ReturnType<MiniSearch["search"]> {
    const words = [...(query.match(FLAG) ?? []), ...wordsOf(query.replace(FLAG, ""))];
    const telling = words.filter((word) => !FILLERS.has(word.toLowerCase()));
    const asked = telling.length > 0 ? telling : words;
    const options = {
      tokenize: () => asked,
      boost: { title: 2.5, within: 0.7 },
      prefix: (term: string, place: number) => place === asked.length - 1 && mayGoOn(asked[place] ?? "", term),
      weights: { prefix: 0.25, fuzzy: 0.2 },
    };
    const fuzzy = (term: string): number => Math.floor(term.length / LETTERS_PER_SLIP);
    // Failing all the words, a slip of the hand is allowed for, and then any one word will do.
    for (const leniency of [{ combineWith: "AND" }, { combineWith: "AND", fuzzy }, {}] as const) {
      const found = engine.search(query, { ...options, ...leniency });
      if (found.length > 0) return found;
    }
    return [];
  }

  function scored(query: string): { entry: Entry; score: number; query: string; terms: string[] }[] {
    const found = matches(query).map((one) => ({ ...one, entry: entries[one.id as number] as Entry }));
    const counts = new Map<string, number>();
    for (const { entry } of found) counts.set(pageOf(entry), (counts.get(pageOf(entry)) ?? 0) + 1);
    return found.map(({ entry, score, terms }) => {
      // A page that keeps coming back to the words is more likely to be about them.
      const focus = Math.min(counts.get(pageOf(entry)) ?? 1, HITS_PER_PAGE) ** 0.25;
      return { entry, query, terms, score: score * entry.weight * closeness(entry, query) * focus };
    });
  }

  return (typed) => {
    const ours = SYNONYMS.reduce((words, [theirs, word]) => words.replace(theirs, word), typed.trim());
    const ranked = [...new Set([typed.trim(), ours])].flatMap(scored).sort((one, other) => other.score - one.score);
    const hits: Hit[] = [];
    for (const { entry, query, terms } of ranked) {
      const beside = hits.filter((hit) => pageOf(hit) === pageOf(entry));
      if (beside.length === HITS_PER_PAGE || beside.some(({ url }) => url === entry.url)) continue;
      if (hits.push({ ...entry, excerpt: excerptOf(entry.text, query, terms) }) === HIT_LIMIT) break;
    }
    return hits;
  };
}
