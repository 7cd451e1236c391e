// Grok: Java patterns in which %{NAME:field} stands for a pattern from a dictionary.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Cost } from '../../../native-free/text/java-regex/cost.ts';
import { translateJavaRegex } from '../../../native-free/text/java-regex/index.ts';
import type { Position } from '../../../native-free/text/java-regex/positions.ts';

export type Dictionary = ReadonlyMap<string, string>;

/** A named group. */
export interface Capture {
  readonly field: string;
  /** Its place in a match. */
  readonly place: number;
  /** In terms of such places, if it can be told. */
  readonly position: Position | undefined;
  /** Of `%{NAME:field:type}`. */
  readonly type?: string;
}

/** It survives `structuredClone`. */
export interface Expression {
  /** As it was written. */
  readonly text: string;
  readonly regex: RegExp;
  /** A faster one with the same groups, for text that is all ASCII. */
  readonly asciiRegex: RegExp;
  readonly cost: Cost;
  readonly captures: readonly Capture[];
}

const MAX_PATTERN_LENGTH = 1 << 20;
/** Between a field and its type in a group's name, where a colon may be part of the field. */
const TYPE_MARK = '\0';

/** The text of a file, or of each file in a directory. */
export function textsIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return [readFileSync(path, 'utf8')];
  return readdirSync(path)
    .sort()
    .flatMap((name) => textsIn(join(path, name)));
}

/** Each line is a name and its pattern. The last of a name counts. */
export function dictionaryOf(texts: readonly string[]): Dictionary {
  const dictionary = new Map<string, string>();
  for (const line of texts.flatMap((text) => text.split(/[\r\n]/))) {
    const [, name, pattern] = /^(\S*)\s*(.*)$/s.exec(line.trim()) as string[];
    if (!name || name.startsWith('#')) continue;
    if (!pattern) throw new Error(`the dictionary entry ${name} has no pattern.`);
    dictionary.set(name, pattern);
  }
  return dictionary;
}

function expand(pattern: string, dictionary: Dictionary, within: readonly string[]): string {
  const expanded = pattern.replace(/%\{([^}]*)\}/g, (_, reference: string) => {
    const [name, field, type] = reference.split(':');
    const entry = dictionary.get(name);
    if (entry === undefined) throw new Error(`%{${name}} is in none of the dictionaries.`);
    if (within.includes(name)) throw new Error(`%{${name}} is defined by itself.`);
    const inner = expand(entry, dictionary, [...within, name]);
    return field ? `(?<${field}${type ? TYPE_MARK + type : ''}>${inner})` : inner;
  });
  if (expanded.length > MAX_PATTERN_LENGTH) throw new Error(`${pattern} expands to more than 1 MiB.`);
  return expanded;
}

/** Without a dictionary, `%{` is only text. With `whole`, the pattern has to match all of a text. */
export function compileGrok(text: string, dictionary: Dictionary | undefined, whole: boolean): Expression {
  // The groups are called g0, g1 and so on, since fields repeat and have any name.
  const fields: string[][] = [];
  const source = (dictionary ? expand(text, dictionary, []) : text).replace(
    /\\k<([^>]+)>|\\.|\(\?P?<(?![=!])([^>]+)>/g,
    (token, referred?: string, field?: string) => {
      if (referred) return `\\k<g${fields.findIndex(([name]) => name === referred)}>`;
      return field ? `(?<g${fields.push(field.split(TYPE_MARK)) - 1}>` : token;
    },
  );
  const pattern = translateJavaRegex(source, { whole, locatesNames: true });
  // Names cost an object for each match.
  const [regex, asciiRegex] = [pattern.regex, pattern.asciiRegex].map(
    ({ source, flags }) => new RegExp(source.replace(/\(\?<g\d+>/g, '('), flags),
  );
  const placeOf = (group: number): number => pattern.groups[group];
  const captures = fields.map(([field, type], at): Capture => {
    const group = pattern.names.get(`g${at}`) as number;
    const position = pattern.positions?.get(group);
    return {
      field,
      type,
      place: placeOf(group),
      position: position && { ...position, groups: position.groups.map(placeOf) },
    };
  });
  return { text, regex, asciiRegex, cost: pattern.cost, captures };
}
