// The jms source draining a queue of persistent messages into a file.
//   node dist/bench/jms.js stomp|amqp
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inScratch } from '../src/bench/scratch.ts';
import { LINE_BYTES, raceToFile, withServer } from './brokers/support.ts';

const EVENTS = 30_000;
const FIRST = 100_000;
const PADDING = 'x'.repeat(LINE_BYTES - `line ${FIRST}`.length);
const QUEUE = { type: 'jms', destinationType: 'queue', destinationName: 'bench' };

function stomp(dir: string): Promise<void> {
  return withServer('activemq', dir, async ({ OPENWIRE_URL, STOMP_URL }) => {
    const lines = ['queue', 'bench', 'lines', `${FIRST}`, `${FIRST + EVENTS - 1}`, PADDING];
    execFileSync('test/services/activemq.sh', ['java', dir, 'test/servers/jms/Send.java', OPENWIRE_URL, ...lines]);
    await raceToFile('STOMP from ActiveMQ', dir, EVENTS, { ...QUEUE, providerURL: STOMP_URL });
  });
}

function amqp(dir: string): Promise<void> {
  return withServer('rabbitmq', dir, async ({ AMQP_URL }) => {
    const { sendAmqp } = await import(pathToFileURL('test/servers/jms/amqp-send.js').href);
    await sendAmqp(AMQP_URL, 'bench', Array(EVENTS).fill({ body: `line ${FIRST}${PADDING}` }));
    const { host, username, password } = new URL(AMQP_URL);
    const login = { userName: username, passwordFile: join(dir, 'password') };
    writeFileSync(login.passwordFile, password);
    const source = { ...QUEUE, ...login, providerURL: `amqp://${host}`, destinationName: '/amq/queue/bench' };
    await raceToFile('AMQP from RabbitMQ', dir, EVENTS, source);
  });
}

await inScratch(undefined, process.argv[2] === 'amqp' ? amqp : stomp);
