// Where the two engines agree on whether a text matches, but not on what a group has captured.
import { unsupported } from './reader.ts';
import { canBeEmpty, childrenOf, isRigid, type Node, nodesOf } from './tree.ts';

const groupsIn = (node: Node): number[] =>
  nodesOf(node).flatMap((inner) => (inner.kind === 'capture' ? inner.group : []));

/** The groups that are set whenever the node has matched. */
export function certainGroups(node: Node): number[] {
  if (node.kind === 'choice' || (node.kind === 'repeat' && node.min === 0) || (node.kind === 'look' && node.isNegative))
    return [];
  return [...(node.kind === 'capture' ? [node.group] : []), ...childrenOf(node).flatMap(certainGroups)];
}

/** Whether it may match nothing before it has tried everything else. */
function prefersNothing(node: Node): boolean {
  if (!canBeEmpty(node) || node.kind === 'look' || node.kind === 'atomic') return false;
  if (node.kind === 'repeat' && node.isLazy && node.max > node.min) return true;
  if (node.kind === 'choice' && node.parts.slice(0, -1).some(canBeEmpty)) return true;
  return childrenOf(node).some(prefersNothing);
}

// Java ends a loop after a round that matched nothing; JavaScript forbids that round and looks for a longer one.
const EMPTY_ROUND = 'a repeated group that prefers to match nothing, such as (a*?)+';
const endsElsewhere = (node: Node): boolean =>
  nodesOf(node).some((inner) => inner.kind === 'repeat' && inner.max > 1 && prefersNothing(inner.body));

/** For each group whose text could differ from Java's, where it stands. Group 0 is the whole match. */
export function inexactGroupsOf(tree: Node): Map<number, string> {
  const inexact = new Map<number, string>();
  const markInexact = (groups: readonly number[], place: string): void => {
    for (const group of groups) inexact.set(group, place);
  };
  for (const node of nodesOf(tree)) {
    if (node.kind === 'atomic' && endsElsewhere(node)) throw unsupported(`An atomic group around ${EMPTY_ROUND},`);
    if (node.kind === 'look' && (node.isNegative || (node.isBehind && !isRigid(node))))
      markInexact(groupsIn(node), 'a negative lookaround or a lookbehind of varying length');
    if (node.kind !== 'repeat' || node.max <= 1) continue;
    // Java keeps what an earlier round has captured; JavaScript forgets it.
    const certain = certainGroups(node.body);
    const skippable = groupsIn(node).filter((group) => !certain.includes(group));
    markInexact(skippable, 'an optional part of a repeated group');
    if (canBeEmpty(node.body)) markInexact(groupsIn(node), 'a repeated group that can match nothing');
  }
  if (endsElsewhere(tree)) markInexact([0, ...groupsIn(tree)], `a pattern with ${EMPTY_ROUND}`);
  return inexact;
}
