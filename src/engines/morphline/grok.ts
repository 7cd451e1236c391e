// The commands that match text: grok and split, with their dictionaries of named patterns.

import { resolve } from 'node:path';
import { escapeRegex } from '../../../native-free/text/escape-regex.ts';
import { compileGrok, type Dictionary, dictionaryOf, textsIn } from '../grok/compile.ts';
import type { Arguments, Builder, Environment } from './command.ts';
import { textOf } from './json.ts';
import { addValues, copyOf, valuesOf } from './record.ts';

function readDictionary(args: Arguments, { confDir = '' }: Environment): Dictionary {
  const resources = args.texts('dictionaryResources', []).map((name) => resolve(confDir, name));
  const texts = [...resources, ...args.texts('dictionaryFiles', [])].flatMap(textsIn);
  return dictionaryOf([...texts, args.text('dictionaryString', '')]);
}

function compile(pattern: string, dictionary: Dictionary, whole: boolean) {
  const { regex, asciiRegex, captures } = compileGrok(pattern, dictionary, whole);
  const [general, ascii] = [regex, asciiRegex].map((one) => (whole ? one : new RegExp(one, `${one.flags}g`)));
  return { regexFor: (text: string) => (Buffer.byteLength(text) === text.length ? ascii : general), captures };
}

export const grok: Builder = (args, next, environment) => {
  const dictionary = readDictionary(args, environment);
  const finds = args.flag('findSubstrings', false);
  const extract = args.choice('extract', ['true', 'false', 'inplace']);
  const required = args.choice('numRequiredMatches', ['atLeastOnce', 'once', 'all']);
  const addsEmpty = args.flag('addEmptyStrings', false);
  const expressions = Object.entries(args.object('expressions', {})).map(([input, pattern]) => ({
    input,
    ...compile(String(pattern), dictionary, !finds),
  }));

  return (record) => {
    const extracted: { field: string; texts: string[] }[] = [];
    for (const { input, regexFor, captures } of expressions) {
      const values = valuesOf(record, input);
      const matches: RegExpMatchArray[] = [];
      let matched = 0;
      for (const value of values) {
        const text = textOf(value);
        const before = matches.length;
        if (finds) for (const match of text.matchAll(regexFor(text))) matches.push(match);
        else {
          const match = regexFor(text).exec(text);
          if (match) matches.push(match);
        }
        if (matches.length > before) matched++;
      }
      if (required === 'all' ? matched < values.length : matched === 0) return false;
      if (required === 'once' && matched > 1) return false;
      for (const match of matches) {
        for (const { field, place } of captures) {
          const text = match[place];
          if (text === undefined || !(text || addsEmpty)) continue;
          if (!extracted.find((other) => other.field === field)?.texts.push(text))
            extracted.push({ field, texts: [text] });
        }
      }
    }
    if (extract === 'false') return next(record);
    const output = extract === 'inplace' ? record : copyOf(record);
    for (const { field, texts } of extracted) addValues(output, field, texts);
    return next(output);
  };
};

export const split: Builder = (args, next, environment) => {
  const input = args.text('inputField');
  if (args.has('outputField') === args.has('outputFields')) throw new Error('set outputField or outputFields.');
  const output = args.has('outputField') ? args.text('outputField') : args.texts('outputFields');
  const dictionary = readDictionary(args, environment);
  const text = args.text('separator');
  if (!text) throw new Error('separator is empty.');
  const literal = new RegExp(escapeRegex(text), 'g');
  const separatorFor = args.flag('isRegex', false) ? compile(text, dictionary, false).regexFor : () => literal;
  const limit = args.integer('limit', -1);
  const addsEmpty = args.flag('addEmptyStrings', false);
  const trims = args.flag('trim', true);
  const keepsEmpty = addsEmpty || typeof output !== 'string';

  const piecesOf = (value: string): string[] => {
    const pieces: string[] = [];
    const piece = (from: number, to?: number): string => (trims ? value.slice(from, to).trim() : value.slice(from, to));
    let start = 0;
    for (const { 0: found, index } of value.matchAll(separatorFor(value))) {
      if (keepsEmpty || piece(start, index)) {
        if (pieces.length + 1 === limit) break;
        pieces.push(piece(start, index));
      }
      start = index + found.length;
    }
    if (keepsEmpty || piece(start)) pieces.push(piece(start));
    return pieces;
  };

  return (record) => {
    for (const value of valuesOf(record, input)) {
      const pieces = piecesOf(textOf(value));
      if (typeof output === 'string') addValues(record, output, pieces);
      else {
        pieces.forEach((piece, at) => {
          if (output[at] && (piece || addsEmpty)) addValues(record, output[at], [piece]);
        });
      }
    }
    return next(record);
  };
};
