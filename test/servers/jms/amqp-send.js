import { once } from 'node:events';
import rhea from 'rhea';

/** Resolves when RabbitMQ has confirmed them all, in a durable queue. */
export async function sendAmqp(url, queue, messages) {
  const { hostname: host, port, username, password } = new URL(url);
  const connection = rhea.create_container().connect({ host, port, username, password, reconnect: false });
  const sender = connection.open_sender({ target: { address: `/queue/${queue}`, durable: 2 } });
  let [sent, accepted] = [0, 0];
  const send = () => {
    while (sent < messages.length && sender.sendable()) sender.send({ durable: true, ...messages[sent++] });
  };
  await new Promise((resolve, reject) => {
    connection.on('disconnected', () => reject(new Error('RabbitMQ hung up')));
    sender.on('sendable', send).on('accepted', () => (++accepted === messages.length ? resolve() : send()));
  });
  connection.close();
  await once(connection, 'connection_close');
}
