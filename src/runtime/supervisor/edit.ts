// Works out what an edited config changes.
import { isDeepStrictEqual } from 'node:util';
import type { ChannelNode, Topology } from '../../config/topology.ts';
import { channelsOf, findNamed, groupOf, type Placement, placementsOf } from './component.ts';

export interface Edit {
  readonly removedChannels: readonly ChannelNode[];
  /** As they are to be. They get new rings, so their stores and sinks restart; their sources only switch rings. */
  readonly changedChannels: readonly ChannelNode[];
  /** Whether a component of the old topology has to stop. */
  ends(placement: Placement): boolean;
  /** A sentence for the log. */
  readonly summary: string;
}

function channelNamed({ channels }: Topology, name: string): ChannelNode | undefined {
  return channels.find((channel) => channel.name === name);
}

function namesIn({ sources, channels, sinks }: Topology): string[] {
  return [...sources, ...channels, ...sinks].map(({ name }) => name);
}

export function editBetween(old: Topology, next: Topology): Edit {
  const [before, after] = [placementsOf(old), placementsOf(next)];
  const hasSinks = ({ sinks }: Topology, name: string): boolean => sinks.some(({ channel }) => channel === name);
  const deadLettersChange = (['deadLetterDir', 'deadLetterMaxBytes'] as const).some(
    (key) => old.settings[key] !== next.settings[key],
  );
  const changedChannels = next.channels.filter((node) => {
    const earlier = channelNamed(old, node.name);
    const storeIsAffected =
      node.stored && (deadLettersChange || hasSinks(old, node.name) !== hasSinks(next, node.name));
    return earlier && (storeIsAffected || !isDeepStrictEqual(earlier, node));
  });
  const isChanged = (channel: string): boolean => changedChannels.some(({ name }) => name === channel);
  const changesType = (name: string): boolean => {
    const [was, is] = [channelNamed(old, name), channelNamed(next, name)];
    return was?.spec.type !== is?.spec.type || was?.stored !== is?.stored;
  };

  const isEdited = (placement: Placement, others: Placement[]): boolean => {
    const { role, node } = placement;
    if (deadLettersChange || !isDeepStrictEqual(node, findNamed(others, role, node.name)?.node)) return true;
    return role === 'channel'
      ? isChanged(node.name)
      : channelsOf(placement).some(role === 'sink' ? isChanged : changesType);
  };
  const editedGroups = [
    ...before.filter((placement) => isEdited(placement, after)),
    ...after.filter((placement) => isEdited(placement, before)),
  ].flatMap((placement) => groupOf(placement) ?? []);
  const ends = (placement: Placement): boolean =>
    isEdited(placement, after) || editedGroups.includes(groupOf(placement) as string);

  const [oldNames, newNames] = [namesIn(old), namesIn(next)];
  const touched = [...changedChannels, ...before.filter(ends).map(({ node }) => node)].map(({ name }) => name);
  const lists = {
    added: newNames.filter((name) => !oldNames.includes(name)),
    restarted: [...new Set(newNames)].filter((name) => touched.includes(name)),
    removed: oldNames.filter((name) => !newNames.includes(name)),
  };
  const parts = Object.entries(lists).flatMap(([verb, names]) => (names.length ? `${verb} ${names.join(', ')}` : []));
  return {
    removedChannels: old.channels.filter(({ name }) => !channelNamed(next, name)),
    changedChannels,
    ends,
    summary: `Reloaded: ${parts.join('; ') || 'no component has changed'}.`,
  };
}
