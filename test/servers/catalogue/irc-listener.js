import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { until } from '../../support/agent.js';

/** A user in a channel, who notes every line from the server. */
export async function listen(port, channel) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  const lines = [];
  const said = [];
  createInterface({ input: socket })
    .on('error', () => {})
    .on('line', (line) => {
      const text = /^\S+ PRIVMSG \S+ :(.*)/.exec(line)?.[1];
      if (text === undefined) lines.push(line);
      else said.push(text);
    });
  socket.write(`NICK listener\r\nUSER listener 0 * :listener\r\n`);
  await until(() => lines.some((line) => line.includes(' 001 ')));
  socket.write(`JOIN ${channel}\r\n`);
  await until(() => lines.some((line) => line.includes(' 366 ')));
  return { lines, said, send: (line) => socket.write(`${line}\r\n`), close: () => socket.destroy() };
}
