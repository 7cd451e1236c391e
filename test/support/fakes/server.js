// What the fake HTTP services share: a loopback port that can go away and come back, and a record of misuse.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { freePort } from '../agent.js';

/** Thrown by a fake to answer as the real service would. */
export class Reply {
  constructor(status, body = '') {
    this.status = status;
    this.body = body;
  }
}

/** A subclass has `answer(request, response)`, which returns or throws a `Reply`, or writes the response itself. */
export class FakeServer {
  /** Each failed assertion in `answer`: a request that the real service would not understand. */
  misuses = [];
  /** Called once a request has been carried out. If it returns true, the connection breaks in place of the answer. */
  losesAnswer = () => false;

  constructor(server = createServer(), scheme = 'http') {
    this.server = server.on('request', (request, response) => this.#serve(request, response));
    this.scheme = scheme;
  }

  get url() {
    return `${this.scheme}://127.0.0.1:${this.port}`;
  }

  /** Runs for the length of a test, which fails on any misuse. */
  async serve(t) {
    t.after(async () => {
      await this.down();
      assert.deepEqual(this.misuses, []);
    });
    return this.up();
  }

  async up() {
    this.port ??= await freePort();
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    return this;
  }

  down() {
    return new Promise((resolve) => {
      this.server.close(resolve);
      this.server.closeAllConnections();
    });
  }

  async #serve(incoming, response) {
    const body = await buffer(incoming).catch(() => {});
    if (!body) return;
    const { pathname: path, searchParams: query } = new URL(incoming.url, this.url);
    const request = { method: incoming.method, headers: incoming.headers, target: incoming.url, path, query, body };
    let reply;
    try {
      reply = await this.answer(request, response);
    } catch (error) {
      if (!(error instanceof Reply)) this.misuses.push(`${incoming.method} ${incoming.url}: ${error.stack}`);
      reply = error instanceof Reply ? error : new Reply(500);
    }
    if (!reply) return;
    if (this.losesAnswer(request)) return void response.destroy();
    const isText = typeof reply.body === 'string';
    response.writeHead(reply.status, { 'content-type': isText ? 'text/plain' : 'application/json' });
    response.end(isText ? reply.body : JSON.stringify(reply.body));
  }
}

export function assertKeysAmong(object, allowed) {
  for (const key of Object.keys(object)) assert.ok(allowed.includes(key), `${key} is not among ${allowed}`);
}
