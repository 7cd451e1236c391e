import { setting } from './settings.ts';

/** Keys directly under the agent's name. Flume has none of them. */
export const agentSettings = {
  shutdownSeconds: setting.int('shutdownTimeout', {
    default: 20,
    min: 0,
    max: 86400,
    doc: 'Seconds that a stopping agent gives its sinks to drain the memory channels.',
  }),
  deadLetterDir: setting.path('deadLetterDir', {
    default: '~/.flume/dead-letter',
    doc: 'Where events that cannot be delivered are kept, in a folder for each agent and component.',
  }),
};
