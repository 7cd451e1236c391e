// Where a group's text starts. JavaScript's own flag for that makes a match several times slower, so the start is added
// up from the lengths of what stands before it, for which the pattern gets further groups.
import { childrenOf, type Node, nodesOf } from './tree.ts';

/** The group starts `characters` plus the lengths of `groups` after the start of the match, in text that is all ASCII. */
export interface Position {
  readonly characters: number;
  readonly groups: readonly number[];
}

/** Undefined if it varies. */
function widthOf(node: Node): number | undefined {
  if (node.kind === 'set') return 1;
  if (node.kind === 'anchor' || node.kind === 'look') return 0;
  const widths = childrenOf(node).map(widthOf);
  if (node.kind === 'reference' || !widths.every((width) => width !== undefined)) return undefined;
  if (node.kind === 'choice') return widths.every((width) => width === widths[0]) ? widths[0] : undefined;
  if (node.kind === 'repeat') return node.min === node.max ? node.min * widths[0] : undefined;
  return widths.reduce((sum, width) => sum + width, 0);
}

const hasNamedGroup = (node: Node): boolean =>
  nodesOf(node).some((inner) => inner.kind === 'capture' && inner.name !== undefined);

/** The tree with the further groups, and the position of each named group that is not repeated or in a lookaround. */
export function withPositions(tree: Node, groupCount: number): { tree: Node; positions: Map<number, Position> } {
  const positions = new Map<number, Position>();
  let lastGroup = groupCount;

  function visitSequence(parts: readonly Node[], start: Position): Node[] {
    const visited: Node[] = [];
    let at = start;
    const pass = (part: Node): void => {
      const width = widthOf(part);
      const needsGroup = width === undefined && part.kind !== 'capture';
      const measured: Node = needsGroup ? { kind: 'capture', group: ++lastGroup, name: undefined, body: part } : part;
      visited.push(measured);
      if (width !== undefined) at = { ...at, characters: at.characters + width };
      else if (measured.kind === 'capture') at = { ...at, groups: [...at.groups, measured.group] };
    };
    const holders = [...parts.keys()].filter((index) => hasNamedGroup(parts[index]));
    let next = 0;
    for (const index of holders) {
      pass({ kind: 'sequence', parts: parts.slice(next, index) });
      const holder = visit(parts[index], at);
      if (index === holders.at(-1)) visited.push(holder);
      else pass(holder);
      next = index + 1;
    }
    return [...visited, ...parts.slice(next)];
  }

  function visit(node: Node, at: Position): Node {
    if (node.kind === 'sequence') return { ...node, parts: visitSequence(node.parts, at) };
    if (node.kind === 'choice') return { ...node, parts: node.parts.map((part) => visit(part, at)) };
    if (node.kind === 'capture' && node.name !== undefined) positions.set(node.group, at);
    const startsWithBody =
      node.kind === 'capture' || node.kind === 'atomic' || (node.kind === 'repeat' && node.max <= 1);
    return startsWithBody ? { ...node, body: visit(node.body, at) } : node;
  }

  return { tree: visit(tree, { characters: 0, groups: [] }), positions };
}
