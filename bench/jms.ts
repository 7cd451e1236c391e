// The survey's rows for the jms source, which drains a queue of persistent messages into a file.
//   node dist/bench/jms.js [PATTERN] [--logs DIR]
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentConfig } from '../src/workloads/workload.ts';
import { type Cell, printRows } from './survey/grid.ts';
import { rateOf } from './survey/rates.ts';
import { testFile, withServer } from './survey/servers.ts';
import { flowOf } from './survey/vary.ts';

const { sendAmqp } = await import(testFile('servers/jms/amqp-send.js'));

let serial = 0;
const newQueue = (): string => `bench-${serial++}`;

function drain(cell: Cell, broker: AgentConfig): Promise<number> {
  return rateOf(flowOf(cell, { newSource: { type: 'jms', destinationType: 'queue', ...broker } }), cell);
}

await withServer('activemq', ({ OPENWIRE_URL, STOMP_URL }, activemq) =>
  withServer('rabbitmq', ({ AMQP_URL }) =>
    printRows(
      {
        'jms source, STOMP from ActiveMQ'(cell) {
          const queue = newQueue();
          activemq('java', testFile('servers/jms/Send.java'), OPENWIRE_URL, 'queue', queue, 'file', cell.input);
          return drain(cell, { providerURL: STOMP_URL, destinationName: queue });
        },
        async 'jms source, AMQP from RabbitMQ'(cell) {
          const queue = newQueue();
          const lines = readFileSync(cell.input, 'utf8').split('\n', cell.events);
          await sendAmqp(
            AMQP_URL,
            queue,
            lines.map((body) => ({ body })),
          );
          const { host, username, password } = new URL(AMQP_URL);
          const login = { userName: username, passwordFile: join(cell.dir, 'password') };
          writeFileSync(login.passwordFile, password);
          return drain(cell, {
            ...login,
            providerURL: `amqp://${host}`,
            destinationName: `/amq/queue/${queue}`,
          });
        },
      },
      { events: 32_000, bytes: 50e6 },
    ),
  ),
);
