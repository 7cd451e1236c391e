import { defineSelector } from '../component/selector.ts';
import { setting } from '../config/settings.ts';

export default defineSelector({
  type: 'replicating',
  aliases: ['org.apache.flume.channel.ReplicatingChannelSelector'],
  summary: 'Gives every event to every channel of the source.',
  settings: {
    optional: setting.list('optional', { default: '', doc: 'Channels that miss events while they are full.' }),
  },
  create: ({ optional }, { channels }) => ({
    route: (batch) => channels.map((channel) => ({ channel, batch, optional: optional.includes(channel) })),
  }),
});
