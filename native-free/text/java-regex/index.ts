// The one door through which every regex setting is compiled: Java's patterns, run by JavaScript's engine.

import { inexactGroupsOf } from './capture-differences.ts';
import { hasAscii } from './char-set.ts';
import { type Cost, searchCost } from './cost.ts';
import { Emitter } from './emitter.ts';
import { Parser } from './parser.ts';
import { type Position, withPositions } from './positions.ts';
import { unsupported } from './reader.ts';
import { canBeEmpty, type Node, nodesOf, trimmed } from './tree.ts';
import { type Words, wordsOf } from './words.ts';

/** V8 can take minutes to compile one of twice this length. */
const MAX_PATTERN_LENGTH = 32_768;
/** V8 also tries an empty match between the halves of a surrogate pair, where a replacement would break it. */
const BETWEEN_CHARACTERS = '(?:^|(?<=[^]))';

export interface JavaRegexOptions {
  /** Match the whole input, as `Matcher.matches` does, not any part of it. */
  readonly whole?: boolean;
  readonly ignoreCase?: boolean;
  readonly dotAll?: boolean;
  /** Only whether it matches will be asked, which allows a faster pattern without groups. */
  readonly testOnly?: boolean;
  /** Fill in `positions`. */
  readonly locatesNames?: boolean;
}

/** A translated pattern. It survives `structuredClone`. */
export interface JavaPattern {
  /** As it was written. */
  readonly text: string;
  readonly regex: RegExp;
  /** A faster one with the same groups, for text that is all ASCII. */
  readonly asciiRegex: RegExp;
  /** Whether `asciiRegex` also finds the right matches in any UTF-8 that is read as latin1. */
  readonly isByteSafe: boolean;
  /** Whether it cannot tell a line feed from an end of the text, so that many lines can be searched at once. */
  readonly isLineSafe: boolean;
  readonly words: Words | undefined;
  /** Java's group `n` is `match[groups[n]]`. */
  readonly groups: readonly number[];
  /** Java's number of each named group. */
  readonly names: ReadonlyMap<string, number>;
  /** The groups that may capture other text than in Java, and where each stands. See `requireExactGroup`. */
  readonly inexactGroups: ReadonlyMap<number, string>;
  /** By Java's number, and in terms of Java's numbers. */
  readonly positions: ReadonlyMap<number, Position> | undefined;
  readonly cost: Cost;
}

function shaped(tree: Node, { whole, testOnly }: JavaRegexOptions): Node {
  const [start, end] = (['start', 'end'] as const).map((anchor): Node => ({ kind: 'anchor', anchor }));
  if (whole) return { kind: 'sequence', parts: [start, tree, end] };
  const canTrim = testOnly && nodesOf(tree).every(({ kind }) => kind !== 'reference');
  return canTrim ? trimmed(trimmed(tree, 'start'), 'end') : tree;
}

/** Throws a SyntaxError that names what is wrong with the pattern, or what JavaScript cannot express. */
export function translateJavaRegex(text: string, options: JavaRegexOptions = {}): JavaPattern {
  if (text.length > MAX_PATTERN_LENGTH) throw unsupported(`A pattern of more than ${MAX_PATTERN_LENGTH} characters`);
  const parser = new Parser(text, (options.ignoreCase ? 'i' : '') + (options.dotAll ? 's' : ''));
  const written = shaped(parser.parse(), options);
  const located = options.locatesNames ? withPositions(written, parser.groupCount) : undefined;
  const tree = located?.tree ?? written;
  const inexactGroups = inexactGroupsOf(tree);
  const emitter = new Emitter(false, inexactGroups);
  const nodes = nodesOf(tree);
  const isByteSafe = (node: Node): boolean =>
    node.kind === 'set' ? !node.set.beyondAscii : node.kind !== 'anchor' || /^(start|end|unix)/.test(node.anchor);
  const isLineSafe = (node: Node): boolean =>
    node.kind === 'set' ? !hasAscii(node.set, 10) : node.kind !== 'anchor' || /boundary/i.test(node.anchor);
  return {
    text,
    regex: new RegExp((canBeEmpty(tree) ? BETWEEN_CHARACTERS : '') + emitter.emit(tree), 'u'),
    asciiRegex: new RegExp(new Emitter(true, inexactGroups).emit(tree)),
    isByteSafe: !canBeEmpty(tree) && nodes.every(isByteSafe),
    isLineSafe: nodes.every((node) => node.kind !== 'reference' && isLineSafe(node)),
    words: wordsOf(written),
    groups: emitter.groups,
    names: parser.names,
    inexactGroups,
    positions: located?.positions,
    cost: searchCost(written),
  };
}

/** Throws unless what the group captures is certain to be what it would capture in Java. */
export function requireExactGroup({ inexactGroups }: JavaPattern, group: number): void {
  const place = inexactGroups.get(group);
  if (place) throw unsupported(`Using ${group === 0 ? 'the match of' : `group ${group}, which is in`} ${place},`);
}
