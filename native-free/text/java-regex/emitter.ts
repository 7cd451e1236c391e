// Writes a tree as JavaScript. No flag of RegExp is relied on, as each differs from Java's in some detail.

import { certainGroups } from './capture-differences.ts';
import { asciiSource } from './char-set.ts';
import { UNICODE_WORD } from './named-sets.ts';
import { unsupported } from './reader.ts';
import { type Anchor, canBeEmpty, type Node, type Repeat } from './tree.ts';

const ENDS = '\\n\\r\\x85\\u2028\\u2029';
const NOT_WITHIN_CRLF = '(?!(?<=\\r)\\n)';
const LETTER_OR_DIGIT = '[\\p{L}\\p{Nd}]';

/** A mark that does not take up space belongs to the word that it follows. */
function boundary(word: string): string {
  const before = `${word}|${LETTER_OR_DIGIT}\\p{Mn}+`;
  const after = `${word}|\\p{Mn}(?<=${LETTER_OR_DIGIT}\\p{Mn}+)`;
  return `(?:(?<=${before})(?!${after})|(?<!${before})(?=${after}))`;
}

const ANCHORS: Readonly<Record<Anchor, string>> = {
  start: '^',
  end: '$',
  lastLineEnd: `(?=(?:\\r\\n|[${ENDS}])?$)${NOT_WITHIN_CRLF}`,
  lineStart: `(?<![^${ENDS}])${NOT_WITHIN_CRLF}(?!$)`,
  lineEnd: `(?![^${ENDS}])${NOT_WITHIN_CRLF}`,
  unixLastLineEnd: '(?=\\n?$)',
  unixLineStart: '(?<![^\\n])(?!$)',
  unixLineEnd: '(?![^\\n])',
  boundary: boundary('[\\p{L}\\p{Nd}_]'),
  unicodeBoundary: boundary(`[${UNICODE_WORD}]`),
};

export class Emitter {
  /** JavaScript's number for each of Java's groups; atomic groups need some of their own in between. */
  readonly groups: number[] = [0];
  readonly #closed = new Map<number, Node>();
  /** The groups that are set wherever the node in hand is reached. */
  #certain: readonly number[] = [];
  #groupCount = 0;
  #isBehind = false;

  /** `isAscii` leaves out all that only text beyond ASCII needs; the result takes no u flag. */
  constructor(
    private readonly isAscii: boolean,
    private readonly inexactGroups: ReadonlyMap<number, string>,
  ) {}

  emit(node: Node): string {
    switch (node.kind) {
      case 'set':
        return this.isAscii ? asciiSource(node.set) : node.set.source;
      case 'anchor':
        return this.isAscii && /boundary/i.test(node.anchor) ? '\\b' : ANCHORS[node.anchor];
      case 'reference':
        return this.#reference(node.group);
      case 'sequence':
        return this.#sequence(node.parts);
      case 'choice':
        return `(?:${node.parts.map((part) => this.emit(part)).join('|')})`;
      case 'repeat':
        return this.#repeat(node);
      case 'capture': {
        this.groups[node.group] = ++this.#groupCount;
        const body = this.emit(node.body);
        this.#closed.set(node.group, node.body);
        return `(${node.name ? `?<${node.name}>` : ''}${body})`;
      }
      case 'atomic': {
        if (this.#isBehind) throw unsupported('An atomic group or a possessive quantifier inside a lookbehind');
        // A lookahead is never gone back into, and the reference then consumes what it found.
        const helper = ++this.#groupCount;
        return `(?:(?=(${this.emit(node.body)}))\\${helper})`;
      }
      case 'look': {
        const wasBehind = this.#isBehind;
        this.#isBehind = node.isBehind;
        const body = this.emit(node.body);
        this.#isBehind = wasBehind;
        return `(?${node.isBehind ? '<' : ''}${node.isNegative ? '!' : '='}${body})`;
      }
    }
  }

  #sequence(parts: readonly Node[]): string {
    const outer = this.#certain;
    let source = '';
    for (const part of parts) {
      source += this.emit(part);
      this.#certain = [...this.#certain, ...certainGroups(part)];
    }
    this.#certain = outer;
    return source;
  }

  #repeat({ min, max, isLazy, body }: Repeat): string {
    const source = this.emit(body);
    // JavaScript's ? refuses a body that matches nothing, which would leave its groups unset.
    if (min === 0 && max === 1 && canBeEmpty(body)) return isLazy ? `(?:|${source})` : `(?:${source}|)`;
    const count = `{${min},${Number.isFinite(max) ? max : ''}}${isLazy ? '?' : ''}`;
    return body.kind === 'set' ? source + count : `(?:${source})${count}`;
  }

  #reference(group: number): string {
    const body = this.#closed.get(group);
    const place = this.inexactGroups.get(group);
    if (!body) throw unsupported(`A back reference to group ${group}, which has not ended there,`);
    if (this.#isBehind) throw unsupported('A back reference inside a lookbehind');
    if (place) throw unsupported(`A back reference to a group in ${place},`);
    const reference = `(?:\\${this.groups[group]})`;
    if (this.#certain.includes(group)) return reference;
    if (canBeEmpty(body)) throw unsupported('A back reference to a group that may be either empty or skipped');
    // In Java a skipped group matches nowhere; here it matches everywhere, even at the end of the text.
    return `(?![^]*$${reference})${reference}`;
  }
}
