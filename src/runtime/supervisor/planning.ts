import type { Topology } from '../../config/topology.ts';
import type { ChannelLink, Plan } from '../shared/plan.ts';
import { cursorHolderOf } from '../shared/put-note.ts';
import { type Component, channelsOf, findNamed } from './component.ts';
import type { Thread } from './thread.ts';

/** What a worker needs to start a component. Its stores must be up, since they are asked for its cursors. */
export async function planFor(
  component: Component,
  { launch, settings, sinks }: Topology,
  components: readonly Component[],
  linkOf: (channel: string) => ChannelLink,
): Promise<Plan> {
  const { name } = component.node;
  const base = { launch, settings, meter: component.meter.memory };
  const links = channelsOf(component).map(linkOf);
  const storeOf = ({ node }: ChannelLink): Thread['calls'] | undefined =>
    node.limits.durable ? findNamed(components, 'channel', node.name)?.thread?.calls : undefined;
  switch (component.role) {
    case 'channel': {
      const hasSinks = sinks.some((sink) => sink.channel === name);
      return { ...base, role: 'channel', node: component.node, link: linkOf(name), hasSinks };
    }
    case 'sink': {
      const { channel } = component.node;
      const peers = sinks.filter((sink) => sink.channel === channel).map((sink) => sink.name);
      const cursor = await storeOf(links[0])?.call('sinkCursor', channel, name, peers);
      return { ...base, role: 'sink', node: component.node, link: links[0], cursor, hasPeers: peers.length > 1 };
    }
    case 'source': {
      const holder = cursorHolderOf(component.node);
      const cursors = await Promise.all(
        links.map((link) => storeOf(link)?.call('sourceCursors', link.node.name, holder)),
      );
      return { ...base, role: 'source', node: component.node, links, cursors };
    }
  }
}
